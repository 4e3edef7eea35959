// Changes the element type of inputs and outputs, by adding or taking away a conversion at the model's edge.

#include <fmt/core.h>

#include "encoding.h"
#include "interface.h"
#include "ops/definition.h"
#include "passes.h"
#include "tflpipe/error.h"
#include "transform/scaling/raw_pixels.h"
#include "verify/metrics/yardstick.h"

namespace tflpipe::edit {
namespace {

/// The same 256 values as the other 8-bit type.
TensorType as_bytes(TensorType type, DType dtype) {
  type.quantization.zero_points = {type.quantization.zero_point() + range_of(dtype).min - range_of(type.dtype).min};
  type.dtype = dtype;
  return type;
}

bool is_bytes(const TensorType& type) { return type.dtype == DType::Int8 || type.dtype == DType::UInt8; }

/// The tensor on the inside of a conversion at the edge, if the conversion can go; else `edge` itself.
Tensor past_conversion(Side side, Tensor edge) {
  const Op conversion = side == Side::Input ? edge.only_reader() : edge.producer();
  if (!has_property(conversion, Property::Converts)) return edge;
  const Tensor inner = side == Side::Input ? conversion.output() : conversion.input(0);
  if (!holds_reals(inner) || inner.is_constant() || is_on_interface(inner)) return edge;
  // Between two scales, or from float to an output's steps, it rounds, and so is part of what the model computes.
  const bool only_renumbers = is_bytes(edge.type()) && is_bytes(inner.type()) &&
                              as_bytes(edge.type(), inner.dtype()).same_encoding(inner.type());
  const bool leaves_steps_out = side == Side::Input && inner.dtype() == DType::Float32;
  return edge.dtype() == DType::Float32 || only_renumbers || leaves_steps_out ? inner : edge;
}

/// The type of the edge, with the scale that the model already has there unless one is given.
TensorType new_type(Tensor edge, Tensor inner, DType dtype, const Quantization& given) {
  if (dtype == DType::Float32) return {dtype, edge.shape(), {}};
  if (!given.empty()) return {dtype, edge.shape(), given};
  for (const Tensor tensor : {inner, edge}) {
    if (is_bytes(tensor.type())) return as_bytes(tensor.type(), dtype).with_shape(edge.shape());
  }
  throw UsageError(
      fmt::format("{} is {}, so it has no 8-bit scale to take over. Quantise the model first, or give `scale` and "
                  "`zero_point` (`scale: 1` takes the bytes as they are)",
                  describe(edge), to_string(edge.dtype())));
}

/// What the model must do to raw pixels, where the metadata calls an input a picture and the model's own 8-bit scale,
/// if it has one, does not do that.
std::optional<scaling::Normalization> missing_normalization(Descriptions& descriptions, Tensor edge, Tensor inner) {
  const metadata::TensorDescription* description = descriptions.find(Side::Input, edge);
  if (description == nullptr || !description->is_picture() || edge.dtype() == DType::UInt8) return std::nullopt;
  const TensorType& own = is_bytes(inner.type()) ? inner.type() : edge.type();
  if (is_bytes(own) && description->suits_raw_pixels(as_bytes(own, DType::UInt8).quantization)) return std::nullopt;
  const auto stated = description->normalization();
  return stated ? scaling::for_picture(edge.shape(), *stated) : std::nullopt;
}

/// A new tensor of the given type, or `inner` if it has that.
Tensor retyped_edge(PassContext& context, Side side, Tensor edge, Tensor inner, const TensorType& type) {
  if (type.same_encoding(inner.type())) return inner;
  const Tensor replacement = edge.graph().add_tensor(type);
  context.relate(edge, replacement,
                 [from = edge.type(), type](const Array& value) { return metrics::recoded(value, from, type); });
  if (side == Side::Input) add_conversion(replacement, inner, first_op(edge.graph()));
  else add_conversion(inner, replacement);
  return replacement;
}

void set_type(PassContext& context, Descriptions& descriptions, Side side, Tensor edge, DType dtype,
              const Quantization& given) {
  const Graph graph = edge.graph();
  const Tensor inner = past_conversion(side, edge);
  const bool may_take_pixels = side == Side::Input && dtype == DType::UInt8 && given.empty();
  const auto of_pixels = may_take_pixels ? missing_normalization(descriptions, edge, inner) : std::nullopt;
  if (!of_pixels && new_type(edge, inner, dtype, given).same_encoding(edge.type())) return;
  if (of_pixels || (!given.empty() && dtype != DType::Float32)) context.set_fidelity(Fidelity::Lossy);

  if (side == Side::Input && inner != edge) graph.remove(inner.producer());
  const Tensor replacement = of_pixels ? scaling::add_raw_pixels(context, descriptions, edge, inner, *of_pixels)
                                       : retyped_edge(context, side, edge, inner, new_type(edge, inner, dtype, given));
  hand_over(descriptions, side, edge, replacement, to_string(edge.dtype()));
  context.note(fmt::format("{} is now {}", describe(replacement), to_string(replacement.type())));
  graph.remove_dead_code();
}

struct IoTypeOptions {
  Option<std::optional<std::string>> input =
      Option<std::optional<std::string>>("input", "The type of the inputs").with_words({"float32", "int8", "uint8"});
  Option<std::optional<std::string>> output =
      Option<std::optional<std::string>>("output", "The type of the outputs").with_words(input.words);
  Option<Names> tensors{
      "tensors", "Change only these, not all that hold real values; an index counts the inputs, then the outputs"};
  Option<std::optional<double>> scale =
      Option<std::optional<double>>("scale", "The scale of the new 8-bit tensors, if not the one that the model has")
          .within(1e-30, 1e30);
  Option<std::int64_t> zero_point{"zero_point", "The zero point that goes with `scale`", 0};
};

void set_io_type(PassContext& context, const IoTypeOptions& options) {
  if (!context.get(options.input) && !context.get(options.output))
    throw UsageError("give `input` or `output`: float32, int8 or uint8");
  const Graph graph = chosen_graph(context);
  const std::optional<double> scale = context.get(options.scale);
  const std::int64_t zero_point = context.get(options.zero_point);
  if (!scale && zero_point != 0) throw UsageError("`zero_point` needs a `scale`");
  const Quantization given = scale ? Quantization::per_tensor(static_cast<float>(*scale), zero_point) : Quantization{};

  Descriptions descriptions(context.model());
  for (const Side side : {Side::Input, Side::Output}) {
    const std::optional<std::string> word = context.get(side == Side::Input ? options.input : options.output);
    if (!word) continue;
    const DType dtype = parse_dtype(*word).value();
    if (dtype != DType::Float32 && (zero_point < range_of(dtype).min || zero_point > range_of(dtype).max)) {
      throw UsageError(fmt::format("a zero point of {} is outside {}", zero_point, *word));
    }
    for (const Tensor edge :
         chosen_tensors(graph, side, context.get(options.tensors), holds_reals, "be float32 or have one scale")) {
      set_type(context, descriptions, side, edge, dtype, given);
    }
  }
  descriptions.write(context);
}

}  // namespace

Pass set_io_type_pass() {
  const IoTypeOptions options;
  return {.name = "set-io-type",
          .summary = "Makes inputs and outputs float32, int8 or uint8",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {options.input, options.output, options.tensors, options.scale, options.zero_point,
                      signature_option()},
          .run = [options](PassContext& context) { set_io_type(context, options); }};
}

}  // namespace tflpipe::edit
