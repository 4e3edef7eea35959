#include "tflpipe/op_code.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

namespace tflpipe {
namespace {

// Indexed by the operator's number.
constexpr auto op_names = std::to_array<std::string_view>({
#include "op_names.inc"
});

}  // namespace

std::string_view to_string(OpCode code) {
  const auto index = static_cast<std::size_t>(code);
  return index < op_names.size() ? op_names[index] : "UNKNOWN";
}

std::optional<OpCode> parse_op_code(std::string_view name) {
  const auto* const found = std::ranges::find(op_names, boost::to_upper_copy(std::string(name)));
  return found == op_names.end() ? std::nullopt : std::optional(static_cast<OpCode>(found - op_names.begin()));
}

}  // namespace tflpipe
