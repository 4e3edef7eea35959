/* Convolutions and dense layers with the DSP extension, whose SMLAD adds two products of 16 bits.
 *
 * Two words hold four weights of a low and of a high channel, their bytes alternating: the first has terms 0 and 2, the
 * second 1 and 3. In 4 bits, one word holds both: the first in the lower halves of its bytes.
 *
 * In a composite layer each half of a word is, as a signed number, `256 * high + low`. It is multiplied as it is, which
 * spares widening the high weights; taking the low channel's sum away leaves 256 times the high channel's. */
#pragma once

#include "dsp.h"
#include "patches.h"

#ifdef TP_DSP
#define TP_LOAD_BYTES "ldrd %[w0], %[w1], [%[w]], #8\n\t"
#define TP_LOAD_NIBBLES        \
  "ldr %[w1], [%[w]], #4\n\t"  \
  "lsl %[w0], %[w1], #4\n\t"   \
  "and %[w0], #0xF0F0F0F0\n\t" \
  "and %[w1], #0xF0F0F0F0\n\t"
#define TP_SPLIT_COMPOSITE(word) "sxtb16 %[low], %[" word "]\n\t"
#define TP_SPLIT_PLAIN(word) TP_SPLIT_COMPOSITE(word) "sxtb16 %[" word "], %[" word "], ror #8\n\t"
#define TP_MACS(x, word, low_sum, high_sum)            \
  "smlad %[" low_sum "], %[" x "], %[low], %[" low_sum \
  "]\n\t"                                              \
  "smlad %[" high_sum "], %[" x "], %[" word "], %[" high_sum "]\n\t"
#define TP_STEP(text)                                                                                             \
  __asm volatile(text                                                                                             \
                 : [s0] "+r"(sums[0]), [s1] "+r"(sums[1]), [s2] "+r"(sums[2]), [s3] "+r"(sums[3]), [w] "+r"(*w),  \
                   [x] "+r"(*x), [w0] "=&r"(w0), [w1] "=&r"(w1), [x0] "=&r"(x0), [x1] "=&r"(x1), [low] "=&r"(low) \
                 :                                                                                                \
                 : "memory")
#define TP_TWO_PIXELS(word, split) \
  "ldrd %[x0], %[x1], [%[x]], #8\n\t" split(word) TP_MACS("x0", word, "s0", "s1") TP_MACS("x1", word, "s2", "s3")
#define TP_PAIR_STEP(load, split) TP_STEP(load TP_TWO_PIXELS("w0", split) TP_TWO_PIXELS("w1", split))
#define TP_TWO_CHANNELS(load, split, low_sum, high_sum) \
  load split("w0") TP_MACS("x0", "w0", low_sum, high_sum) split("w1") TP_MACS("x1", "w1", low_sum, high_sum)
#define TP_SINGLE_STEP(load, split)                                                                          \
  TP_STEP("ldr %[x1], [%[x]], #4\n\tsxtb16 %[x0], %[x1]\n\tsxtb16 %[x1], %[x1], ror #8\n\t" TP_TWO_CHANNELS( \
      load, split, "s0", "s1") TP_TWO_CHANNELS(load, split, "s2", "s3"))
#else
TP_INLINE void tp_dsp_two_channels(const tp_layer* l, const uint8_t* w, uint32_t even, uint32_t odd, int32_t* sums) {
  for (int32_t i = 0; i < 2; ++i) {
    const uint32_t word = l->weight_bits == 4 ? (tp_word(w) << (i ? 0 : 4)) & 0xF0F0F0F0U : tp_word(w + 4 * i);
    sums[0] = tp_dual_mac(sums[0], i ? odd : even, tp_even_bytes(word));
    sums[1] = tp_dual_mac(sums[1], i ? odd : even, l->is_composite ? word : tp_odd_bytes(word));
  }
}
#endif

/* Four terms of four sums: two channels of two widened pixels, or four channels of one pixel as it is stored. */
TP_INLINE void tp_dsp_step(const tp_layer* l, const uint8_t** w, const uint8_t** x, int32_t* sums) {
#ifdef TP_DSP
  uint32_t w0, w1, x0, x1, low;
  if (tp_is_one_pixel(l)) {
    if (l->weight_bits == 4) TP_SINGLE_STEP(TP_LOAD_NIBBLES, TP_SPLIT_PLAIN);
    else if (l->is_composite) TP_SINGLE_STEP(TP_LOAD_BYTES, TP_SPLIT_COMPOSITE);
    else TP_SINGLE_STEP(TP_LOAD_BYTES, TP_SPLIT_PLAIN);
  } else {
    if (l->weight_bits == 4) TP_PAIR_STEP(TP_LOAD_NIBBLES, TP_SPLIT_PLAIN);
    else if (l->is_composite) TP_PAIR_STEP(TP_LOAD_BYTES, TP_SPLIT_COMPOSITE);
    else TP_PAIR_STEP(TP_LOAD_BYTES, TP_SPLIT_PLAIN);
  }
#else
  if (tp_is_one_pixel(l)) {
    const uint32_t even = tp_even_bytes(tp_word(*x)), odd = tp_odd_bytes(tp_word(*x));
    tp_dsp_two_channels(l, *w, even, odd, sums);
    tp_dsp_two_channels(l, *w + l->weight_bits, even, odd, sums + 2);
    *w += 2 * l->weight_bits, *x += 4;
  } else {
    const uint32_t* const widened = (const uint32_t*)(const void*)*x;
    tp_dsp_two_channels(l, *w, widened[0], widened[2], sums);
    tp_dsp_two_channels(l, *w, widened[1], widened[3], sums + 2);
    *w += l->weight_bits, *x += 16;
  }
#endif
}

/* The four sums of one tile, with their biases. */
TP_INLINE void tp_dsp_tile(const tp_layer* l, const uint8_t** w, const uint8_t* x, const int32_t* biases,
                           int32_t* sums) {
  TP_UNROLL(4)
  for (int32_t i = 0; i < 4; ++i) sums[i] = l->weight_bits == 4 ? 0 : biases[(l->is_composite ? i & 2 : i) % l->lanes];
  TP_UNROLL(4)
  for (int32_t n = tp_blocks(l); n > 0; --n) tp_dsp_step(l, w, &x, sums);
  TP_UNROLL(4)
  for (int32_t i = 0; i < 4; ++i) {
    if (l->weight_bits == 4) sums[i] = tp_add(biases[i % l->lanes], sums[i] >> 4);
    else if (l->is_composite && i % 2)
      sums[i] = tp_add(biases[i % l->lanes], (int32_t)((uint32_t)sums[i] - (uint32_t)sums[i - 1]) >> 8);
  }
}

/* Each four terms become four words: terms 0 and 2 of a, the same of b, then terms 1 and 3 of each. */
TP_INLINE void tp_widen(const tp_layer* l, const uint8_t* a, const uint8_t* b, uint32_t* to) {
  TP_UNROLL(4)
  for (int32_t left = tp_blocks(l); left > 0; --left, a += l->data_bits / 2, b += l->data_bits / 2, to += 4) {
    const uint32_t x = tp_word(a), y = tp_word(b);
    if (l->data_bits == 8) {
      to[0] = tp_even_bytes(x), to[1] = tp_even_bytes(y), to[2] = tp_odd_bytes(x), to[3] = tp_odd_bytes(y);
      continue;
    }
    const uint32_t next_x = tp_word(a + 4), next_y = tp_word(b + 4);
    to[0] = (x & 0xFFFF) | next_x << 16, to[2] = x >> 16 | (next_x & 0xFFFF0000U);
    to[1] = (y & 0xFFFF) | next_y << 16, to[3] = y >> 16 | (next_y & 0xFFFF0000U);
  }
}

/* With more than one pixel, the scratch memory has 16 bytes a block for the widened patches. The first gathered patch
 * ends where those do, so that each part is read before the widening gets there. One pixel must be of int8. */
TP_INLINE void tp_conv_dsp(const tp_layer* l, TP_LAYER_PARAMETERS) {
  const int is_single = tp_is_one_pixel(l);
  uint8_t* const stage = is_single ? scratch : scratch + (16 - l->data_bits / 2) * tp_blocks(l);
  for (tp_pair pair = tp_before_pairs(l, out, first, count); tp_next_pair(l, &pair, in, stage);) {
    if (!is_single) tp_widen(l, pair.a, pair.b, (uint32_t*)(void*)scratch);
    const uint8_t* w = (const uint8_t*)weights;
    const int32_t* group = (const int32_t*)scales;
    for (int32_t channel = 0; channel < l->outputs; channel += l->lanes, group += tp_group_words(l)) {
      int32_t sums[4];
      tp_dsp_tile(l, &w, is_single ? pair.a : scratch, group, sums);
      TP_UNROLL(4)
      for (int32_t i = 0; i < l->lanes; ++i) {
        if (!tp_has_channel(l, l->lanes, channel, i)) break;
        const tp_factor factor = tp_factor_of(l, group, i);
        tp_store(pair.out_a, l->output_bits, channel + i, tp_result(l, sums[i], factor));
        if (!is_single) tp_store(pair.out_b, l->output_bits, channel + i, tp_result(l, sums[2 + i], factor));
      }
    }
  }
}
