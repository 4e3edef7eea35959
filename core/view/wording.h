#pragma once

// Numbers, types and operators as every view words them.

#include <cstdint>
#include <string>
#include <string_view>

#include "tflpipe/graph.h"

namespace tflpipe::view {

/// `1,234,567`.
std::string count_text(std::int64_t count);
std::string size_text(std::int64_t bytes);
/// `-12.5%`; empty if that would be 0.0%, or there was nothing before.
std::string change_text(std::int64_t before, std::int64_t after);
/// The length of a bar on a page, as a percentage.
std::string bar_width(double part, double whole);
/// `int8[1,8]`.
std::string type_text(Tensor tensor);
/// The types of an operator's results, or of the first of many.
std::string results_text(Op op);
/// `scale 0.5, zero point -3` or `8 scales on axis 0`; empty if there are none.
std::string scales_text(Tensor tensor);
/// What sets an operator apart from others of its kind, such as `3x3 stride 2 RELU6`. It holds no text of the user's.
std::string options_text(Op op);
/// `#3` for an operator of the main graph, and `1#3` for one of subgraph 1.
std::string number_text(Graph graph, int number);
/// The name of an operator's first result.
std::string result_name(Op op);

/// The operators that a drawing gives one colour.
enum class Family : std::uint8_t { Control, Layer, Conversion, Transpose, Elementwise, Movement, Other };
Family family_of(Op op);
std::string_view family_name(Family family);

/// How many characters UTF-8 text has.
std::size_t length_of(std::string_view text);
/// A name made printable and cut to `most` characters. Its end is kept, since converters' names start alike.
std::string shortened(std::string_view name, std::size_t most);
/// Likewise for a layer, of which only the first name is kept where a converter has joined several with `;`.
std::string layer_label(std::string_view name, std::size_t most);

}  // namespace tflpipe::view
