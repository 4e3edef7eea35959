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

TP_INLINE void tp_lstm_integer(const tp_lstm* l, const uint16_t* table, const void* products, void* cells, void* state,
                               void* out) {
  const int16_t* gates = (const int16_t*)products;
  int16_t* const cell = (int16_t*)cells;
  const int32_t max = (1 << (l->bits - 1)) - 1;
  for (int32_t i = 0; i < l->cells; ++i, ++gates) {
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
