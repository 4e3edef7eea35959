#include "targets/header_product.h"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>

namespace tflpipe::targets {

void add_header(PassContext& context, std::string_view text) {
  // Those of ISO C, then what these include in turn and what firmware commonly takes from POSIX.
  constexpr std::string_view taken =
      "/assert/complex/ctype/errno/fenv/float/inttypes/iso646/limits/locale/math/setjmp/signal/stdalign/stdarg"
      "/stdatomic/stdbit/stdbool/stdckdint/stddef/stdint/stdio/stdlib/stdnoreturn/string/tgmath/threads/time/uchar"
      "/wchar/wctype"
      "/_ansi/alloca/arm_acle/arm_mve/arm_mve_types/endian/fcntl/features/ieeefp/libintl/malloc/memory/newlib/picolibc"
      "/pthread/reent/sched/semaphore/stdc-predef/strings/syscall/syslimits/unistd/";
  // Windows and macOS do not tell the cases apart.
  const bool hides = taken.find("/" + boost::to_lower_copy(context.stem()) + "/") != std::string_view::npos;
  if (hides)
    context.note(fmt::format("the header is {0}_model.h, since {0}.h would hide the C library's", context.stem()));
  context.add_product(hides ? "_model.h" : ".h", Bytes::copy_of(text));
}

}  // namespace tflpipe::targets
