#include "source.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <ranges>

#include "node.h"
#include "support/files/read.h"
#include "tflpipe/installation.h"

namespace tflpipe::c {
namespace {

std::string c_integer(std::int64_t value) {
  return value == std::numeric_limits<std::int64_t>::min() ? "INT64_MIN" : fmt::to_string(value);
}

template <class T, class Spell>
std::string initializer_rows(const std::vector<T>& values, const Spell& spell) {
  constexpr std::size_t columns = 100;
  std::string text;
  std::size_t line_start = 0;
  for (const T value : values) {
    if (text.empty() || text.size() - line_start > columns) {
      line_start = text.size();
      text += "\n ";
    }
    text += spell(value);
    text += ',';
  }
  // C has no empty array.
  return text.empty() ? "0" : text;
}

}  // namespace

void Source::use(const std::string& kernel_file) {
  if (!used_.insert(kernel_file).second) return;
  constexpr std::string_view include = "#include \"";
  const Bytes file = files::read_file(data_folder() + "/kernels/" + kernel_file);
  std::string text;
  for (const auto piece : std::views::split(file.text(), '\n')) {
    const std::string_view line(piece.begin(), piece.end());
    if (line.starts_with(include)) use(std::string(line.substr(include.size(), line.rfind('"') - include.size())));
    else if (line != "#pragma once" && !(line.empty() && text.ends_with("\n\n"))) text.append(line).append("\n");
  }
  kernels_ += text;
}

std::string Source::constant(const Array& values) {
  const std::uint64_t hash = content_hash(values.bytes().span());
  for (auto [known, end] = constant_names_.equal_range(hash); known != end; ++known) {
    const auto& [array, name] = known->second;
    if (array.dtype() == values.dtype() && array.bytes() == values.bytes()) return name;
  }
  const std::string type = c_type(values.dtype());
  std::string name = fmt::format("tp_data_{}", constant_names_.size());
  constants_ += fmt::format(
      "static const {} {}[] TP_ALIGNED = {{{}}};\n", type, name,
      type == "float" ? initializer_rows(values.to_floats(), c_float) : initializer_rows(values.to_ints(), c_integer));
  constant_names_.emplace(hash, std::pair(values, name));
  constant_bytes_ += std::ssize(values.bytes());
  return name;
}

std::string Source::routine(std::string_view name_start, std::string_view parameters, std::string_view body) {
  const auto [entry, is_new] = routine_names_.try_emplace(fmt::format("({}) {{\n{}}}\n", parameters, body),
                                                          fmt::format("{}_no{}", name_start, routine_names_.size()));
  if (is_new) routines_ += fmt::format("\nTP_ROUTINE void {}{}", entry->second, entry->first);
  return entry->second;
}

std::string c_type(DType dtype) {
  if (dtype == DType::Float32 || dtype == DType::Complex64) return "float";
  if (dtype == DType::Bool) return "uint8_t";
  if (is_integer(dtype) && bit_width(dtype) >= 8 && dtype != DType::UInt64)
    return fmt::format("{}_t", to_string(dtype));
  throw Unsupported(fmt::format("it has a tensor of {}", to_string(dtype)));
}

std::string c_float(float value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  return fmt::format("{:a}f", value);
}

}  // namespace tflpipe::c
