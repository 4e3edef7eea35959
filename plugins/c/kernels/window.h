/* Where a window lies on an image, which is whole or in a ring of rows. */
#pragma once

#include "base.h"

typedef struct {
  int32_t cells;  /* the length of the image */
  int32_t places; /* that of the output */
  int32_t size, stride, dilation;
  int32_t pad; /* before the first cell */
} tp_axis;

typedef struct {
  tp_axis y, x;
  int32_t pixel_bytes;
  int32_t tap_bytes; /* the part of a pixel that the layer reads */
  int32_t slots;     /* rows in the ring, or 0 */
  int32_t is_padded; /* whether the window ever leaves the image */
  int32_t fill;      /* the byte that stands for the padding */
} tp_window;

/* The taps from `first` to `end` of an axis are inside the image, and the first of them lies `offset` bytes in. */
typedef struct {
  int32_t first, end, offset;
} tp_span;

TP_INLINE int32_t tp_row_bytes(const tp_window* w) { return w->x.cells * w->pixel_bytes; }

/* With the offset counted in cells. */
TP_INLINE tp_span tp_span_of(const tp_axis* a, int32_t is_padded, int32_t place) {
  tp_span span = {0, a->size, place * a->stride - a->pad};
  if (!is_padded) return span;
  if (span.offset + (a->size - 1) * a->dilation >= a->cells) {
    span.end = tp_max((a->cells - span.offset + a->dilation - 1) / a->dilation, 0);
  }
  if (a->pad > 0 && span.offset < 0) {
    span.first = tp_min((a->dilation - 1 - span.offset) / a->dilation, span.end);
    span.offset = tp_max(span.offset + span.first * a->dilation, 0);
  }
  return span;
}

TP_INLINE tp_span tp_rows_at(const tp_window* w, int32_t y) {
  tp_span rows = tp_span_of(&w->y, w->is_padded, y);
  rows.offset = (w->slots ? (int32_t)((uint32_t)rows.offset % (uint32_t)w->slots) : rows.offset) * tp_row_bytes(w);
  return rows;
}

TP_INLINE tp_span tp_columns_at(const tp_window* w, int32_t x) {
  tp_span columns = tp_span_of(&w->x, w->is_padded, x);
  columns.offset *= w->pixel_bytes;
  return columns;
}

/* From an offset in one row of the window to the same column of the next. */
TP_INLINE int32_t tp_down(const tp_window* w, int32_t offset) {
  offset += w->y.dilation * tp_row_bytes(w);
  return w->slots && offset >= w->slots * tp_row_bytes(w) ? offset - w->slots * tp_row_bytes(w) : offset;
}

TP_INLINE int tp_has_all_rows(const tp_window* w, tp_span rows) { return rows.end - rows.first == w->y.size; }

TP_INLINE int tp_has_all_columns(const tp_window* w, int32_t x) {
  const int32_t left = x * w->x.stride - w->x.pad;
  return !w->is_padded || (left >= 0 && left < w->x.cells - (w->x.size - 1) * w->x.dilation);
}
