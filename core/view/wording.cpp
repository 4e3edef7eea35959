#include "view/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "format/text/joined.h"
#include "tflpipe/builder.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"
#include "view/statistics.h"

namespace tflpipe::view {
namespace {

bool starts_character(unsigned char byte) { return (byte & 0xC0) != 0x80; }

std::string pair_text(std::int64_t height, std::int64_t width) {
  return height == width ? std::to_string(height) : fmt::format("{}x{}", height, width);
}

}  // namespace

std::string count_text(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (auto place = std::ssize(digits) - 3; place > (count < 0 ? 1 : 0); place -= 3) digits.insert(place, 1, ',');
  return digits;
}

std::string size_text(std::int64_t bytes) { return to_string(ByteSize{bytes}); }

std::string change_text(std::int64_t before, std::int64_t after) {
  if (before == 0) return {};
  const double percent = 100 * (static_cast<double>(after) / static_cast<double>(before) - 1);
  return std::abs(percent) < 0.05 ? "" : fmt::format("{:+.1f}%", percent);
}

std::string bar_width(double part, double whole) {
  return fmt::format("{:.1f}", whole > 0 ? std::clamp(100 * part / whole, 0.0, 100.0) : 0);
}

std::string type_text(Tensor tensor) { return std::string(to_string(tensor.dtype())) + to_string(tensor.shape()); }

std::string results_text(Op op) {
  const std::vector<Tensor> outputs = op.outputs();
  if (outputs.size() <= 2) return text::joined(outputs, " ", type_text);
  return fmt::format("{} and {} more", type_text(outputs[0]), outputs.size() - 1);
}

std::string scales_text(Tensor tensor) {
  if (const auto blocks = tensor.block_quantization()) return fmt::format("a scale every {}", blocks->block_size);
  const Quantization& quantization = tensor.quantization();
  if (quantization.empty()) return {};
  if (quantization.is_per_axis())
    return fmt::format("{} scales on axis {}", quantization.scales.size(), quantization.axis);
  return fmt::format("scale {}, zero point {}", quantization.scale(), quantization.zero_point());
}

std::string options_text(Op op) {
  std::vector<std::string> parts;
  if (const auto window = window_of(op)) {
    const auto& [height, width] = *window;
    parts.push_back(fmt::format("{}x{}", height.size, width.size));
    if (height.stride != 1 || width.stride != 1) parts.push_back("stride " + pair_text(height.stride, width.stride));
    if (height.dilation != 1 || width.dilation != 1)
      parts.push_back("dilation " + pair_text(height.dilation, width.dilation));
    if (height.padding == Padding::Valid && height.size * width.size > 1) parts.emplace_back("VALID");
  }
  if (const auto permutation = constant_permutation(op))
    parts.push_back(fmt::format("({})", fmt::join(permutation->axes(), ",")));
  if (const Value axis = all_options(op)[attr::axis.name]; !axis.is_null()) parts.push_back("axis " + to_json(axis));
  const Value activation = op.attributes().get(attr::activation.name);
  if (activation.kind() == Value::Kind::String && activation.as_string() != "NONE")
    parts.push_back(activation.as_string());
  return fmt::to_string(fmt::join(parts, " "));
}

std::string number_text(Graph graph, int number) {
  return graph == graph.model().main() ? fmt::format("#{}", number) : fmt::format("{}#{}", index_of(graph), number);
}

Family family_of(Op op) {
  if (op.is(OpCode::Custom) || op.has_effects() || !op.subgraphs().empty()) return Family::Control;
  if (macs(op) > 0) return Family::Layer;
  if (constant_permutation(op)) return Family::Transpose;
  if (has_trait(op, Trait::MovesData)) return Family::Movement;
  if (!has_trait(op, Trait::Elementwise)) return Family::Other;
  const bool converts =
      op.input_count() == 1 && op.input(0) && op.output() && op.input(0).dtype() != op.output().dtype();
  return converts ? Family::Conversion : Family::Elementwise;
}

std::string_view family_name(Family family) {
  constexpr std::array names{"control", "layer", "conversion", "transpose", "elementwise", "movement", "other"};
  return names.at(static_cast<std::size_t>(family));
}

std::string result_name(Op op) { return op.output() ? op.output().name() : ""; }

std::size_t length_of(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::string shortened(std::string_view name, std::size_t most) {
  std::string text = printable(name);
  if (length_of(text) <= most) return text;
  std::size_t start = text.size();
  for (std::size_t kept = 0; kept + 3 < most;) kept += starts_character(text[--start]) ? 1 : 0;
  return "..." + text.substr(start);
}

std::string layer_label(std::string_view name, std::size_t most) {
  const std::size_t end = name.find(';');
  if (length_of(name) <= most || end == std::string_view::npos) return shortened(name, most);
  return shortened(name.substr(0, end), most - 4) + ";...";
}

}  // namespace tflpipe::view
