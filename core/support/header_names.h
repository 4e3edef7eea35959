#pragma once

// What a generated C header is called. Its folder goes on the include path, where it would hide a header of the same
// name from the whole firmware, and from the C library itself.

#include <boost/algorithm/string/case_conv.hpp>
#include <string>
#include <string_view>

namespace tflpipe::ctext {

/// What follows `stem` in the header's name: `.h`, or `_model.h` where the C library or the compiler has that name.
inline std::string header_suffix(const std::string& stem) {
  // Those of ISO C, then what these include in turn and what firmware commonly takes from POSIX.
  constexpr std::string_view taken =
      "/assert/complex/ctype/errno/fenv/float/inttypes/iso646/limits/locale/math/setjmp/signal/stdalign/stdarg"
      "/stdatomic/stdbit/stdbool/stdckdint/stddef/stdint/stdio/stdlib/stdnoreturn/string/tgmath/threads/time/uchar"
      "/wchar/wctype"
      "/_ansi/alloca/arm_acle/arm_mve/arm_mve_types/endian/fcntl/features/ieeefp/libintl/malloc/memory/newlib/picolibc"
      "/pthread/reent/sched/semaphore/stdc-predef/strings/syscall/syslimits/unistd/";
  // Windows and macOS do not tell the cases apart.
  return taken.find("/" + boost::to_lower_copy(stem) + "/") == std::string_view::npos ? ".h" : "_model.h";
}

}  // namespace tflpipe::ctext
