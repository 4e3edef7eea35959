/* Short copies. The memcpy and memset of a small C library go byte by byte. */
#pragma once

#include "base.h"

TP_INLINE void tp_copy_word(uint8_t* to, const uint8_t* from) {
  uint32_t word;
  memcpy(&word, from, 4);
  memcpy(to, &word, 4);
}

/* It goes forward, so `to` may lie below `from` and overlap it. */
TP_INLINE void tp_copy(void* target, const void* source, int32_t bytes) {
  uint8_t* to = (uint8_t*)target;
  const uint8_t* from = (const uint8_t*)source;
#ifdef TP_HELIUM
  TP_UNROLL(4)
  for (int32_t blocks = bytes >> 4; blocks > 0; --blocks, to += 16, from += 16) vstrbq_u8(to, vldrbq_u8(from));
  if (bytes & 15) {
    const mve_pred16_t rest = vctp8q(bytes & 15);
    vstrbq_p_u8(to, vldrbq_z_u8(from, rest), rest);
  }
#else
  for (int32_t blocks = bytes >> 4; blocks > 0; --blocks, to += 16, from += 16) {
    TP_UNROLL(4)
    for (int32_t i = 0; i < 16; i += 4) tp_copy_word(to + i, from + i);
  }
  TP_UNROLL(3)
  for (int32_t words = (bytes >> 2) & 3; words > 0; --words, to += 4, from += 4) tp_copy_word(to, from);
  if (bytes & 2) {
    *to++ = *from++;
    *to++ = *from++;
  }
  if (bytes & 1) *to = *from;
#endif
}

TP_INLINE void tp_fill(void* target, int32_t byte, int32_t bytes) {
  uint8_t* to = (uint8_t*)target;
#ifdef TP_HELIUM
  const uint8x16_t pattern = vdupq_n_u8((uint8_t)byte);
  for (int32_t blocks = bytes >> 4; blocks > 0; --blocks, to += 16) vstrbq_u8(to, pattern);
  if (bytes & 15) vstrbq_p_u8(to, pattern, vctp8q(bytes & 15));
#else
  uint32_t pattern = (uint8_t)byte * 0x01010101U;
#ifdef TP_DSP
  __asm("" : "+r"(pattern)); /* Else the compiler makes a memset of the loop. */
#endif
  for (int32_t words = bytes >> 2; words > 0; --words, to += 4) memcpy(to, &pattern, 4);
  if (bytes & 2) {
    *to++ = (uint8_t)pattern;
    *to++ = (uint8_t)pattern;
  }
  if (bytes & 1) *to = (uint8_t)pattern;
#endif
}
