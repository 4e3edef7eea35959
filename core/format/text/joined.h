#pragma once

#include <string>
#include <string_view>

namespace tflpipe::text {

/// `format_one` of each item, with `separator` between them.
template <class Items, class Format>
std::string joined(const Items& items, std::string_view separator, const Format& format_one) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += before;
    text += format_one(item);
    before = separator;
  }
  return text;
}

}  // namespace tflpipe::text
