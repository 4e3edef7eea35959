/* Copies of any length, which all nodes share. */
#pragma once

#include "copy.h"

/* It goes forward, so `target` may lie below `source` and overlap it. */
TP_ROUTINE void tp_move(void* target, const void* source, int32_t bytes) {
#ifdef TP_HELIUM
  uint8x16_t block;
  __asm volatile("wlstp.8 lr, %3, 2f\n1:\tvldrb.8 %q2, [%1], #16\n\tvstrb.8 %q2, [%0], #16\n\tletp lr, 1b\n2:"
                 : "+r"(target), "+r"(source), "=&w"(block)
                 : "r"(bytes)
                 : "lr", "memory");
#else
#ifdef TP_DSP
  if ((((uintptr_t)target | (uintptr_t)source) & 3) == 0) {
    for (; bytes >= 32; bytes -= 32) {
      __asm volatile(
          "ldm %1!, {r3, r4, r5, r12}\n\tstm %0!, {r3, r4, r5, r12}\n\t"
          "ldm %1!, {r3, r4, r5, r12}\n\tstm %0!, {r3, r4, r5, r12}"
          : "+r"(target), "+r"(source)
          :
          : "r3", "r4", "r5", "r12", "memory");
    }
  }
#endif
  tp_copy(target, source, bytes);
#endif
}

TP_ROUTINE void tp_set(void* target, int32_t byte, int32_t bytes) { tp_fill(target, byte, bytes); }

/* Bytes that lie so many apart. No step is negative, and seven of them fit in 16 bits. */
TP_ROUTINE void tp_move_apart(void* target, int32_t to_step, const void* source, int32_t from_step, int32_t bytes) {
  uint8_t* const to = (uint8_t*)target;
  const uint8_t* const from = (const uint8_t*)source;
  int32_t i = 0;
#ifdef TP_HELIUM
  const uint16x8_t lanes = vidupq_n_u16(0, 1);
  const uint16x8_t to_offsets = vmulq_n_u16(lanes, (uint16_t)to_step);
  const uint16x8_t from_offsets = vmulq_n_u16(lanes, (uint16_t)from_step);
  for (; i < (bytes & ~7); i += 8) {
    vstrbq_scatter_offset_u16(to + i * to_step, to_offsets,
                              vldrbq_gather_offset_u16(from + i * from_step, from_offsets));
  }
#endif
  for (; i < bytes; ++i) to[i * to_step] = from[i * from_step];
}
