/* Convolutions and dense layers for any integer types, in tiles of two channels. */
#pragma once

#include "dsp.h"
#include "patches.h"

/* The sums of two channels, for the pixels a and b. */
typedef struct {
  int32_t a0, b0, a1, b1;
} tp_tile;

TP_INLINE void tp_add_block(const tp_layer* l, const void* w, const uint8_t* a, const uint8_t* b, tp_tile* sums) {
#ifdef TP_HELIUM
  if (l->block == 8) {
    const int16x8_t x = vldrhq_s16((const int16_t*)(const void*)a), y = vldrhq_s16((const int16_t*)(const void*)b);
    const int16x8_t w0 = vldrbq_s16((const int8_t*)w), w1 = vldrbq_s16((const int8_t*)w + 8);
    sums->a0 = vmladavaq_s16(sums->a0, x, w0);
    sums->b0 = vmladavaq_s16(sums->b0, y, w0);
    sums->a1 = vmladavaq_s16(sums->a1, x, w1);
    sums->b1 = vmladavaq_s16(sums->b1, y, w1);
    return;
  }
#endif
#ifdef TP_DSP
  if (l->block == 2) {
    const uint32_t both = tp_word(w), x = tp_word(a), y = tp_word(b);
    const uint32_t w0 = tp_even_bytes(both), w1 = tp_odd_bytes(both);
    sums->a0 = tp_dual_mac(sums->a0, x, w0);
    sums->b0 = tp_dual_mac(sums->b0, y, w0);
    sums->a1 = tp_dual_mac(sums->a1, x, w1);
    sums->b1 = tp_dual_mac(sums->b1, y, w1);
    return;
  }
#endif
  TP_UNROLL(4)
  for (int32_t k = 0; k < l->block; ++k) {
    /* In blocks of two, and in 4 bits, the two channels' weights alternate. */
    const int alternate = l->block == 2 || l->weight_bits == 4;
    const int32_t w0 = tp_load(w, l->weight_bits, alternate ? 2 * k : k);
    const int32_t w1 = tp_load(w, l->weight_bits, alternate ? 2 * k + 1 : l->block + k);
    const int32_t x = tp_load(a, l->data_bits, k), y = tp_load(b, l->data_bits, k);
    sums->a0 = tp_add(sums->a0, x * w0);
    sums->b0 = tp_add(sums->b0, y * w0);
    sums->a1 = tp_add(sums->a1, x * w1);
    sums->b1 = tp_add(sums->b1, y * w1);
#if defined(__GNUC__) && defined(__arm__)
    /* Else GCC loads the whole block first, and runs out of registers. */
    if (tp_is_one_pixel(l)) __asm volatile("" : "+r"(sums->a0), "+r"(sums->a1) : : "memory");
    else __asm volatile("" : "+r"(sums->a0), "+r"(sums->b0), "+r"(sums->a1), "+r"(sums->b1) : : "memory");
#endif
  }
}

TP_INLINE void tp_finish_channel(const tp_layer* l, const void* scales, int32_t channel, int64_t sum_a, int64_t sum_b,
                                 const tp_pair* pair) {
  const int32_t* const group = (const int32_t*)scales + (uint32_t)channel / l->lanes * tp_group_words(l);
  const int32_t lane = (uint32_t)channel % l->lanes;
  const int64_t bias = tp_bias(l, group, lane);
  const tp_factor factor = tp_factor_of(l, group, lane);
  tp_store(pair->out_a, l->output_bits, channel, tp_result(l, sum_a + bias, factor));
  if (!tp_is_one_pixel(l)) tp_store(pair->out_b, l->output_bits, channel, tp_result(l, sum_b + bias, factor));
}

TP_INLINE void tp_conv_integer(const tp_layer* l, TP_LAYER_PARAMETERS) {
  const int32_t blocks = tp_blocks(l);
  /* A wide sum is gathered in parts that cannot overflow 32 bits: a product of 16 and 8 bits has 23. */
  const int32_t part = l->form != TP_WIDE ? blocks : l->weight_bits > 8 ? 1 : 256 / l->block;
  const int32_t data_step = l->block * l->data_bits / 8;
  for (tp_pair pair = tp_before_pairs(l, out, first, count); tp_next_pair(l, &pair, in, scratch);) {
    const uint8_t* w = (const uint8_t*)weights;
    for (int32_t channel = 0; channel < l->outputs; channel += 2) {
      const uint8_t *a = pair.a, *b = pair.b;
      int64_t a0 = 0, b0 = 0, a1 = 0, b1 = 0;
      for (int32_t left = blocks; left > 0; left -= part) {
        tp_tile sums = {0, 0, 0, 0};
        for (int32_t n = tp_min(left, part); n > 0; --n) {
          tp_add_block(l, w, a, tp_is_one_pixel(l) ? a : b, &sums);
          w += l->block * l->weight_bits / 4, a += data_step, b += data_step;
        }
        a0 += sums.a0, b0 += sums.b0, a1 += sums.a1, b1 += sums.b1;
      }
      tp_finish_channel(l, scales, channel, a0, b0, &pair);
      if (tp_has_channel(l, 2, channel, 1)) tp_finish_channel(l, scales, channel + 1, a1, b1, &pair);
    }
  }
}
