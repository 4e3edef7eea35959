#include "support/ctext.h"

#include <fmt/core.h>

namespace tflpipe::ctext {
namespace {

// With `linux` and `unix`, which compilers define as macros.
constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int"
    " linux long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof union unix unsigned using virtual void"
    " volatile wchar_t while xor xor_eq ";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

}  // namespace

std::string identifier(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (is_letter(c) || is_digit(c)) name += c;
    else if (!name.empty() && name.back() != '_') name += '_';
  }
  if (name.empty()) return "model";
  if (name.back() == '_') name.pop_back();
  const bool is_keyword = keywords.find(" " + name + " ") != std::string_view::npos;
  return is_digit(name.front()) || is_keyword ? "model_" + name : name;
}

std::string literal(std::string_view text) {
  // A question mark could start a trigraph, and a star could open or close a comment.
  constexpr std::string_view special = "\"\\?*";
  std::string result = "\"";
  for (const char c : text) {
    if (c >= ' ' && c <= '~' && special.find(c) == std::string_view::npos) result += c;
    else result += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return result + '"';
}

std::string byte_rows(std::span<const std::byte> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  constexpr std::size_t row = 16;
  std::string text;
  text.reserve((bytes.size() * 7) + 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = std::to_integer<unsigned>(bytes[i]);
    text += i % row == 0 ? "  0x" : " 0x";
    text += {digits[byte / 16], digits[byte % 16], ','};
    if (i % row == row - 1 || i + 1 == bytes.size()) text += '\n';
  }
  return text;
}

}  // namespace tflpipe::ctext
