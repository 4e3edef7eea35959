/* The DSP extension's instructions, which work on the bytes or halves of a word. */
#pragma once

#include "base.h"

/* Four bytes at any address, the first lowest. */
TP_INLINE uint32_t tp_word(const void* from) {
#ifdef TP_DSP
  uint32_t word;
  memcpy(&word, from, 4);
  return word;
#else
  const uint8_t* const bytes = (const uint8_t*)from;
  return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
#endif
}

/* Bytes 0 and 2 as signed halves. */
TP_INLINE uint32_t tp_even_bytes(uint32_t word) {
#ifdef TP_DSP
  __asm("sxtb16 %0, %1" : "=r"(word) : "r"(word));
  return word;
#else
  return (uint16_t)(int8_t)word | (uint32_t)(uint16_t)(int8_t)(word >> 16) << 16;
#endif
}

/* Bytes 1 and 3. */
TP_INLINE uint32_t tp_odd_bytes(uint32_t word) {
#ifdef TP_DSP
  __asm("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
  return word;
#else
  return tp_even_bytes(word >> 8);
#endif
}

/* Adds the products of the lower halves and of the upper halves. */
TP_INLINE int32_t tp_dual_mac(int32_t sum, uint32_t a, uint32_t b) {
#ifdef TP_DSP
  __asm("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
  return sum;
#else
  return tp_add(tp_add(sum, (int16_t)a * (int16_t)b), (int16_t)(a >> 16) * (int16_t)(b >> 16));
#endif
}
