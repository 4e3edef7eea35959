// Compiles the source file that HWY_TARGET_INCLUDE names once for each instruction set, through Highway: for AVX2 and
// for any CPU on x86-64, and for NEON on Arm. What lies in the namespace HWY_NAMESPACE gets that set's instructions,
// and what follows `#if HWY_ONCE` is compiled once. So this header has no guard.

// Vectors have 4 or 8 lanes of 32 bits.
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_NEON | HWY_EMU128))
// Highway shuns its plain C++ vectors before GCC 12.3, for a fault in operations that are not used here.
#define HWY_BROKEN_EMU128 0
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Makes a call in the best of those sets that this CPU has. HWY_DYNAMIC_DISPATCH would load Highway's shared library,
// which in release 1.0 calibrates a timer for 3 ms in every process.
#if HWY_TARGETS & HWY_AVX2
#define TFLPIPE_DISPATCH(call)                                                                       \
  (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2") \
       ? N_AVX2::call                                                                                \
       : HWY_STATIC_DISPATCH(call))
#else
#define TFLPIPE_DISPATCH(call) HWY_STATIC_DISPATCH(call)
#endif
