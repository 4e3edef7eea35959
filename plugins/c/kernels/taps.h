/* For layers that treat each channel alone: a list of where the pixels under the window lie. It is made anew only at
 * the edges; between them the whole list slides. */
#pragma once

#include "copy.h"
#include "window.h"

typedef struct {
  const uint8_t* base; /* what the offsets count from */
  int32_t count;
  int32_t x, y, pixels_left;
  int is_inside;
  tp_span rows;
} tp_taps;

TP_INLINE int32_t tp_window_taps(const tp_window* w) { return w->y.size * w->x.size; }

TP_INLINE tp_taps tp_before_taps(const tp_window* w, const uint8_t* in, int32_t first, int32_t count) {
  const tp_taps taps = {in, tp_window_taps(w), 0, first, count * w->x.places, 0, tp_rows_at(w, first)};
  return taps;
}

/* A tap outside the image is listed as `padding`, or left out if that is null. */
TP_INLINE int tp_next_taps(const tp_window* w, tp_taps* taps, const uint8_t* in, int32_t* offsets,
                           const uint8_t* padding) {
  const int32_t step = w->x.dilation * w->pixel_bytes;
  if (taps->pixels_left-- == 0) return 0;
  if (taps->x == w->x.places) {
    taps->x = taps->is_inside = 0;
    taps->rows = tp_rows_at(w, ++taps->y);
  }
  const int32_t x = taps->x++;
  const int was_inside = taps->is_inside;
  taps->is_inside = !w->is_padded || (tp_has_all_rows(w, taps->rows) && tp_has_all_columns(w, x));
  if (was_inside && taps->is_inside) {
    taps->base += w->x.stride * w->pixel_bytes;
    return 1;
  }

  const tp_span rows = taps->rows, columns = tp_columns_at(w, x);
  int32_t* next = offsets;
  if (padding && !taps->is_inside) {
    TP_UNROLL(9)
    for (int32_t tap = 0; tap < tp_window_taps(w); ++tap) offsets[tap] = (int32_t)(padding - in);
  }
  for (int32_t row = rows.first, offset = rows.offset + columns.offset; row < rows.end; ++row) {
    if (padding) next = offsets + row * w->x.size + columns.first;
    for (int32_t column = 0; column < columns.end - columns.first; ++column) *next++ = offset + column * step;
    offset = tp_down(w, offset);
  }
  taps->base = in;
  if (!padding && w->is_padded) taps->count = (int32_t)(next - offsets);
  return 1;
}

/* A depthwise layer's scratch memory holds the list, and then a pixel of padding. */
TP_INLINE const uint8_t* tp_padding_pixel(const tp_window* w, uint8_t* scratch) {
  uint8_t* const pixel = scratch + 4 * tp_window_taps(w);
  if (w->is_padded) tp_fill(pixel, w->fill, w->pixel_bytes);
  return pixel;
}
