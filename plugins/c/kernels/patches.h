/* A convolution as products with patches: the values under the window, in a row. Two pixels are done at a time, so
 * that each weight that is loaded serves twice. */
#pragma once

#include "copy.h"
#include "layer.h"

typedef struct {
  const uint8_t *a, *b; /* the same for an odd last pixel */
  uint8_t *out_a, *out_b;
  uint8_t* out;
  int32_t pixels_left, x, y;
  tp_span rows;
} tp_pair;

TP_INLINE int32_t tp_patch_bytes(const tp_window* w) { return w->y.size * w->x.size * w->tap_bytes; }

/* Whether the taps of one row of the window lie side by side. */
TP_INLINE int tp_is_row_unbroken(const tp_window* w) {
  return w->x.size == 1 || (w->x.dilation == 1 && w->tap_bytes == w->pixel_bytes);
}

TP_INLINE void tp_gather_row(const tp_window* w, const uint8_t* from, int32_t taps, uint8_t* to) {
  if (tp_is_row_unbroken(w)) {
    tp_copy(to, from, taps * w->tap_bytes);
    return;
  }
  for (int32_t tap = 0; tap < taps; ++tap) {
    tp_copy(to + tap * w->tap_bytes, from + tap * w->x.dilation * w->pixel_bytes, w->tap_bytes);
  }
}

/* The patch of the next pixel: in the image if it lies there in one piece, and else gathered at `stage`. */
TP_INLINE const uint8_t* tp_next_patch(const tp_window* w, tp_pair* pair, const uint8_t* in, uint8_t* stage) {
  const int32_t row_taps_bytes = w->x.size * w->tap_bytes;
  if (pair->x == w->x.places) {
    pair->x = 0;
    pair->rows = tp_rows_at(w, ++pair->y);
  }
  const int32_t x = pair->x++;
  const tp_span rows = pair->rows;
  if (!w->is_padded || (tp_has_all_rows(w, rows) && tp_has_all_columns(w, x))) {
    int32_t offset = rows.offset + (x * w->x.stride - w->x.pad) * w->pixel_bytes;
    const int rows_touch = w->y.dilation == 1 && row_taps_bytes == tp_row_bytes(w) &&
                           (!w->slots || offset <= (w->slots - w->y.size) * tp_row_bytes(w));
    if (tp_is_row_unbroken(w) && (w->y.size == 1 || rows_touch)) return in + offset;
    TP_UNROLL(3)
    for (int32_t row = 0; row < w->y.size; ++row, offset = tp_down(w, offset)) {
      tp_gather_row(w, in + offset, w->x.size, stage + row * row_taps_bytes);
    }
    return stage;
  }
  const tp_span columns = tp_columns_at(w, x);
  tp_fill(stage, w->fill, tp_patch_bytes(w));
  if (columns.first == columns.end) return stage;
  uint8_t* to = stage + rows.first * row_taps_bytes + columns.first * w->tap_bytes;
  for (int32_t row = rows.first, offset = rows.offset + columns.offset; row < rows.end; ++row, to += row_taps_bytes) {
    tp_gather_row(w, in + offset, columns.end - columns.first, to);
    offset = tp_down(w, offset);
  }
  return stage;
}

TP_INLINE tp_pair tp_before_pairs(const tp_layer* l, uint8_t* out, int32_t first, int32_t count) {
  const tp_pair pair = {0, 0, out, out, out, count * l->window.x.places, 0, first, tp_rows_at(&l->window, first)};
  return pair;
}

/* `stage` has room for two patches. */
TP_INLINE int tp_next_pair(const tp_layer* l, tp_pair* pair, const uint8_t* in, uint8_t* stage) {
  const tp_window* const w = &l->window;
  if (pair->pixels_left <= 0) return 0;
  const int has_two = w->x.places % 2 == 0 || pair->pixels_left > 1;
  if (w->y.size == 1 && !w->is_padded) {
    pair->a = tp_next_patch(w, pair, in, stage);
    pair->b = has_two ? tp_next_patch(w, pair, in, stage + tp_patch_bytes(w)) : pair->a;
  } else {
    /* A loop, so that the code that gathers stands once. */
    pair->b = 0;
    TP_UNROLL(1)
    for (int32_t i = 0; i <= has_two; ++i) {
      pair->a = pair->b;
      pair->b = tp_next_patch(w, pair, in, stage + i * tp_patch_bytes(w));
    }
    if (!has_two) pair->a = pair->b;
  }
  pair->out_a = pair->out;
  pair->out_b = has_two ? pair->out + l->output_pixel_bytes : pair->out;
  pair->pixels_left -= 2;
  if (has_two) pair->out += 2 * l->output_pixel_bytes;
  return 1;
}

/* A layer of one pixel, as most dense layers are, has no second patch to work on. */
TP_INLINE int tp_is_one_pixel(const tp_layer* l) { return l->window.x.places == 1 && l->window.y.places == 1; }
