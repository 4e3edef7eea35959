/* One step of an LSTM, after its two matrix products. Each of those has the input, forget, cell and output gate in
 * turn, and that with the state lies `gates_apart` elements after that with the input. */
#pragma once

#include "functions.h"
#include "sigmoid.h"

typedef struct {
  int32_t cells, gates_apart;
  float clip;
  int32_t bits; /* of the output */
  int32_t cell_min, cell_max, tanh_multiplier, tanh_shift, zero_point;
  int32_t kept_fraction, kept_exponent, admitted_fraction, admitted_exponent, hidden_fraction, hidden_exponent;
} tp_lstm;

TP_INLINE int32_t tp_gate_position(const tp_lstm* l, const int16_t* gates, int32_t gate) {
  return 3 * tp_saturate_16(gates[gate * l->cells] + gates[gate * l->cells + l->gates_apart]);
}

#ifdef TP_HELIUM
TP_INLINE int32x4_t tp_saturate_16_lanes(int32x4_t x) { return vshrq_n_s32(vqshlq_n_s32(x, 16), 16); }

TP_INLINE int32x4_t tp_gate_position_lanes(const tp_lstm* l, const int16_t* gates, int32_t gate) {
  gates += gate * l->cells;
  return vmulq_n_s32(tp_saturate_16_lanes(vaddq_s32(vldrhq_s32(gates), vldrhq_s32(gates + l->gates_apart))), 3);
}

TP_INLINE int32x4_t tp_product_scaled_lanes(int32x4_t a, int32x4_t b, int32_t fraction, int32_t exponent) {
  const tp_scale by = {exponent < 0 ? TP_SHRINKS : TP_SCALES, fraction, exponent};
  return tp_scaled_lanes(vmulq_s32(a, b), by, 0);
}

/* Updates four cells, and gives their outputs. */
TP_INLINE int32x4_t tp_lstm_lanes(const tp_lstm* l, const uint16_t* table, const int16_t* gates, int16_t* cell) {
  int32x4_t gate = tp_logistic_16_lanes(table, tp_gate_position_lanes(l, gates, 0));
  int32x4_t next = tp_tanh_16_lanes(table, tp_gate_position_lanes(l, gates, 2));
  next = tp_saturate_16_lanes(tp_product_scaled_lanes(gate, next, l->admitted_fraction, l->admitted_exponent));
  gate = tp_logistic_16_lanes(table, tp_gate_position_lanes(l, gates, 1));
  gate = tp_saturate_16_lanes(tp_product_scaled_lanes(gate, vldrhq_s32(cell), l->kept_fraction, l->kept_exponent));
  next = vminq_s32(vmaxq_s32(vaddq_s32(next, gate), vdupq_n_s32(l->cell_min)), vdupq_n_s32(l->cell_max));
  vstrhq_s32(cell, next);
  next = tp_tanh_16_lanes(table, tp_sigmoid_position_lanes(next, l->tanh_multiplier, l->tanh_shift));
  gate = tp_logistic_16_lanes(table, tp_gate_position_lanes(l, gates, 3));
  next = vaddq_n_s32(tp_product_scaled_lanes(gate, next, l->hidden_fraction, l->hidden_exponent), l->zero_point);
  return l->bits == 8 ? vshrq_n_s32(vqshlq_n_s32(next, 24), 24) : tp_saturate_16_lanes(next);
}
#endif

TP_INLINE void tp_lstm_integer(const tp_lstm* l, const uint16_t* table, const void* products, void* cells, void* state,
                               void* out) {
  const int16_t* gates = (const int16_t*)products;
  int16_t* const cell = (int16_t*)cells;
  const int32_t max = (1 << (l->bits - 1)) - 1;
#ifdef TP_HELIUM
  /* Where no cell is left and the next loop starts from this one's counter, GCC warns that it would overflow. */
  const int32_t in_vectors = l->cells & ~3;
  for (int32_t i = 0; i < in_vectors; i += 4, gates += 4) {
    const int32x4_t hidden = tp_lstm_lanes(l, table, gates, cell + i);
    if (l->bits == 8) vstrbq_s32((int8_t*)state + i, hidden), vstrbq_s32((int8_t*)out + i, hidden);
    else vstrhq_s32((int16_t*)state + i, hidden), vstrhq_s32((int16_t*)out + i, hidden);
  }
#else
  const int32_t in_vectors = 0;
#endif
  for (int32_t i = in_vectors; i < l->cells; ++i, ++gates) {
    const int32_t kept = tp_logistic_16(table, tp_gate_position(l, gates, 1)) * cell[i];
    const int32_t admitted =
        tp_logistic_16(table, tp_gate_position(l, gates, 0)) * tp_tanh_16(table, tp_gate_position(l, gates, 2));
    const int32_t next = tp_clamp(tp_saturate_16(tp_rescale(kept, l->kept_fraction, l->kept_exponent)) +
                                      tp_saturate_16(tp_rescale(admitted, l->admitted_fraction, l->admitted_exponent)),
                                  l->cell_min, l->cell_max);
    cell[i] = (int16_t)next;
    const int32_t emitted = tp_logistic_16(table, tp_gate_position(l, gates, 3)) *
                            tp_tanh_16(table, tp_sigmoid_position(next, l->tanh_multiplier, l->tanh_shift));
    const int32_t hidden =
        tp_clamp(tp_add(tp_rescale(emitted, l->hidden_fraction, l->hidden_exponent), l->zero_point), -max - 1, max);
    tp_store(state, l->bits, i, hidden);
    tp_store(out, l->bits, i, hidden);
  }
}

TP_INLINE float tp_gate_sum(const tp_lstm* l, const float* gates, int32_t gate) {
  return gates[gate * l->cells] + gates[gate * l->cells + l->gates_apart];
}

TP_INLINE void tp_lstm_float(const tp_lstm* l, const void* products, void* cells, void* state, void* out) {
  const float* gates = (const float*)products;
  float* const cell = (float*)cells;
  for (int32_t i = 0; i < l->cells; ++i, ++gates) {
    const float admitted = tp_logistic(tp_gate_sum(l, gates, 0)) * tanhf(tp_gate_sum(l, gates, 2));
    cell[i] = tp_clamp_float(tp_logistic(tp_gate_sum(l, gates, 1)) * cell[i] + admitted, -l->clip, l->clip);
    ((float*)out)[i] = ((float*)state)[i] = tp_logistic(tp_gate_sum(l, gates, 3)) * tanhf(cell[i]);
  }
}
