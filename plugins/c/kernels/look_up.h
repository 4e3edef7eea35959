/* Functions from one byte to another. The output may be the input. */
#pragma once

#include "base.h"

TP_ROUTINE void tp_look_up(const void* input, void* output, int32_t bytes, const uint8_t* table) {
  const uint8_t* in = (const uint8_t*)input;
  uint8_t* out = (uint8_t*)output;
#ifdef TP_HELIUM
  for (; bytes >= 16; bytes -= 16, in += 16, out += 16) vstrbq_u8(out, vldrbq_gather_offset_u8(table, vldrbq_u8(in)));
  if (bytes > 0) {
    const mve_pred16_t rest = vctp8q(bytes);
    vstrbq_p_u8(out, vldrbq_gather_offset_u8(table, vldrbq_z_u8(in, rest)), rest);
  }
#else
  for (; bytes >= 8; bytes -= 8, in += 8, out += 8) {
    TP_UNROLL(8)
    for (int32_t i = 0; i < 8; ++i) out[i] = table[in[i]];
  }
  for (; bytes > 0; --bytes) *out++ = table[*in++];
#endif
}

/* Between int8 and uint8. */
TP_ROUTINE void tp_flip_signs(const void* input, void* output, int32_t bytes) {
  const uint8_t* in = (const uint8_t*)input;
  uint8_t* out = (uint8_t*)output;
#ifdef TP_HELIUM
  for (; bytes >= 16; bytes -= 16, in += 16, out += 16) vstrbq_u8(out, vaddq_n_u8(vldrbq_u8(in), 128));
#else
  for (; bytes >= 4; bytes -= 4, in += 4, out += 4) {
    uint32_t word;
    memcpy(&word, in, 4);
    word ^= 0x80808080U;
    memcpy(out, &word, 4);
  }
#endif
  for (; bytes > 0; --bytes) *out++ = *in++ ^ 128;
}
