#pragma once

#include <clocale>

namespace tflpipe::archive {

/// Makes this thread's locale UTF-8 for as long as it lives. libarchive converts entries' names to and from that
/// locale, which is otherwise plain ASCII.
class Utf8Locale {
 public:
  Utf8Locale() : locale_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), earlier_(uselocale(locale_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(earlier_);
    if (locale_ != nullptr) freelocale(locale_);
  }

 private:
  locale_t locale_;
  locale_t earlier_;
};

}  // namespace tflpipe::archive
