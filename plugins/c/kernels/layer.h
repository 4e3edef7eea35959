/* A convolution or dense layer, and the way from its sums to its results. */
#pragma once

#include "rescale.h"
#include "window.h"

/* How a sum is rescaled. */
enum {
  TP_ANY_FACTOR, /* tp_rescale */
  TP_SHRINKING,  /* the same, where each exponent is negative */
  TP_DOUBLED,    /* tp_shrink; its own two arguments are stored */
  TP_WIDE,       /* tp_rescale_wide */
  TP_NARROWED    /* the same where sums fit in 32 bits and exponents are under -1; the 16 bits are stored on top */
};

/* The weights come in tiles of a few output channels. A tile holds `block` weights of each of its channels in turn,
 * then the next `block` of each, and so on. Zeros fill up the last block and the last tile.
 *
 * The scales come in groups of `lanes` channels: the biases, which also make up for the data's zero point; their upper
 * halves, for TP_WIDE; and unless all channels share one factor, the fractions, and a byte for each exponent. */
typedef struct {
  tp_window window;
  int32_t depth; /* terms in a sum */
  int32_t outputs;
  int32_t output_pixel_bytes;
  int32_t data_bits, weight_bits, output_bits;
  int32_t block, lanes;
  int32_t is_composite; /* see conv_dsp.h */
  int32_t form, per_channel, fraction, exponent;
  int32_t zero_point, min, max;
  float min_float, max_float;
} tp_layer;

#define TP_LAYER_PARAMETERS                                                                                  \
  const void *weights, const void *scales, const uint8_t *in, uint8_t *out, uint8_t *scratch, int32_t first, \
      int32_t count

typedef struct {
  int32_t fraction, exponent;
} tp_factor;

TP_INLINE int32_t tp_blocks(const tp_layer* l) { return (l->depth + l->block - 1) / l->block; }
TP_INLINE int32_t tp_bias_words(const tp_layer* l) { return l->form == TP_WIDE ? 2 * l->lanes : l->lanes; }

TP_INLINE int32_t tp_group_words(const tp_layer* l) {
  return tp_bias_words(l) + (l->per_channel ? l->lanes + (l->lanes + 3) / 4 : 0);
}

/* Whether the tile that starts at channel `start` has a channel `i`. */
TP_INLINE int tp_has_channel(const tp_layer* l, int32_t tile, int32_t start, int32_t i) {
  return l->outputs % tile == 0 || i < l->outputs % tile || start + tile <= l->outputs;
}

/* How many output channels a depthwise layer makes of each input channel. */
TP_INLINE int32_t tp_multiplier(const tp_layer* l) { return l->outputs * (l->data_bits / 8) / l->window.pixel_bytes; }

/* The byte of a pixel from which it reads for the tile that starts at channel `start`. */
TP_INLINE int32_t tp_tile_source(const tp_layer* l, int32_t start) {
  return (int32_t)((uint32_t)start / (uint32_t)tp_multiplier(l)) * (l->data_bits / 8);
}

/* How many channels into that source the tile begins. Mostly the compiler can tell that it is as good as none. */
TP_INLINE int32_t tp_tile_phase(const tp_layer* l, int32_t start) {
  const uint32_t multiplier = (uint32_t)tp_multiplier(l), lanes = (uint32_t)l->lanes;
  return lanes % multiplier == 0 || multiplier % lanes == 0 ? 0 : (int32_t)((uint32_t)start % multiplier);
}

/* The input channel of the tile's channel `i`, counted from its source. */
TP_INLINE int32_t tp_lane_source(const tp_layer* l, int32_t start, int32_t i) {
  return i == 0 ? 0 : (int32_t)((uint32_t)(tp_tile_phase(l, start) + i) / (uint32_t)tp_multiplier(l));
}

TP_INLINE int64_t tp_bias(const tp_layer* l, const int32_t* group, int32_t lane) {
  if (l->form != TP_WIDE) return group[lane];
  return (int64_t)((uint32_t)group[lane] | (uint64_t)(uint32_t)group[l->lanes + lane] << 32);
}

TP_INLINE tp_factor tp_factor_of(const tp_layer* l, const int32_t* group, int32_t lane) {
  tp_factor factor = {l->fraction, l->exponent};
  if (l->per_channel) {
    factor.fraction = group[tp_bias_words(l) + lane];
    factor.exponent = (int8_t)(group[tp_bias_words(l) + l->lanes + lane / 4] >> (8 * (lane % 4)));
  }
  return factor;
}

/* `sum` includes the bias. Only TP_WIDE looks at its upper half. */
TP_INLINE int32_t tp_result(const tp_layer* l, int64_t sum, tp_factor factor) {
  int32_t steps;
  if (l->form == TP_DOUBLED) {
    steps = tp_shrink((int32_t)sum, factor.fraction, factor.exponent, l->zero_point, l->min >= l->zero_point);
  } else if (l->form == TP_NARROWED) {
    const int32_t high = (int32_t)(((int64_t)(int32_t)sum * factor.fraction) >> 32);
    steps = (((high >> (-2 - factor.exponent)) + 1) >> 1) + l->zero_point;
  } else if (l->form == TP_WIDE) {
    steps = tp_add(tp_rescale_wide(sum, factor.fraction, factor.exponent), l->zero_point);
  } else {
    steps = tp_add(tp_rescale((int32_t)sum, factor.fraction, factor.exponent), l->zero_point);
  }
  return tp_clamp(steps, l->min, l->max);
}

#ifdef TP_HELIUM
typedef struct {
  int32x4_t fractions, exponents;
} tp_factors;

/* Of the four lanes from `lane` on. */
TP_INLINE tp_factors tp_factors_of(const tp_layer* l, const int32_t* group, int32_t lane) {
  tp_factors factors;
  factors.fractions = l->per_channel ? vldrwq_s32(group + l->lanes + lane) : vdupq_n_s32(l->fraction);
  factors.exponents =
      l->per_channel ? vldrbq_s32((const int8_t*)(group + 2 * l->lanes) + lane) : vdupq_n_s32(l->exponent);
  return factors;
}

/* Before the zero point is added. VRSHL rounds halves up, so a negative value first loses one. */
TP_INLINE int32x4_t tp_rescale_lanes(const tp_layer* l, int32x4_t sums, tp_factors factors) {
  if (l->form == TP_NARROWED) return vrshlq_s32(vqdmulhq_s32(sums, factors.fractions), factors.exponents);
  if (l->form == TP_SHRINKING) {
    sums = vqrdmulhq_s32(sums, factors.fractions);
    if (l->min < l->zero_point) sums = vaddq_s32(sums, vshrq_n_s32(sums, 31));
    return vrshlq_s32(sums, factors.exponents);
  }
  const int32x4_t down = vminq_s32(factors.exponents, vdupq_n_s32(0));
  sums = vqrdmulhq_s32(vshlq_s32(sums, vsubq_s32(factors.exponents, down)), factors.fractions);
  return vrshlq_s32(vaddq_s32(sums, vshrq_n_s32(vandq_s32(sums, down), 31)), down);
}
#endif
