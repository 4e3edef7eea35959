#pragma once

// Loops are written once and compiled twice on x86-64: for any such CPU, and for one with AVX2 and FMA.

#if defined(__x86_64__) && !defined(TFLPIPE_PORTABLE_KERNELS)
#define TFLPIPE_AVX2 [[gnu::target("avx2,fma"), gnu::flatten]]
#endif

namespace tflpipe::network {

#ifdef TFLPIPE_AVX2
inline bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

template <class Loop>
TFLPIPE_AVX2 void run_with_avx2(const Loop& loop) {
  loop();
}
#endif

/// Runs `loop`, with all that it calls inline, in the widest vector instructions that this CPU has.
template <class Loop>
void vectorized(const Loop& loop) {
#ifdef TFLPIPE_AVX2
  if (has_avx2()) return run_with_avx2(loop);
#endif
  loop();
}

}  // namespace tflpipe::network
