#include "convert/pictures.h"

#include <fmt/core.h>

#include "format/metadata/picture.h"
#include "plan.h"
#include "tflpipe/error.h"
#include "transform/scaling/raw_pixels.h"

namespace tflpipe::quantizer {
namespace {

using scaling::Normalization;

/// `mean` and `std` also scale other data, such as spectra, or pictures from 0 to 1.
bool comes_from_pixels(Range range, const Normalization& normalization) {
  // In levels of 255. Data whose peak stays under an eighth of that was not pixels.
  constexpr double slack = 2;
  constexpr double dimmest_picture = 32;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double peak = 0;
  for (std::int64_t channel = 0; channel < normalization.channels(); ++channel) {
    for (const double pixel : {-slack, 255 + slack}) {
      low = std::min(low, normalization.normalized(pixel, channel));
      high = std::max(high, normalization.normalized(pixel, channel));
    }
    peak = std::max({peak, normalization.raw(range.low, channel), normalization.raw(range.high, channel)});
  }
  return range.low >= std::min(low, 0.0) && range.high <= std::max(high, 0.0) && peak >= dimmest_picture;
}

std::optional<Normalization> pixel_normalization(Tensor input, Range range, const PictureScaling& given,
                                                 const metadata::TensorDescription* description) {
  const bool is_described_picture = description != nullptr && description->is_picture();
  const bool is_given = !given.mean.empty() || !given.std.empty();
  auto by_user =
      scaling::for_picture(input.shape(), {given.mean.empty() ? std::vector{0.0} : given.mean,
                                           given.std.empty() ? std::vector{is_given ? 255.0 : 1.0} : given.std});
  if (by_user && !comes_from_pixels(range, *by_user)) by_user.reset();
  if (!is_described_picture) return is_given && metadata::picture_channel_axis(input.shape()) ? by_user : std::nullopt;

  const auto stated = description->normalization();
  if (by_user && (is_given || !stated)) return by_user;
  if (stated) return scaling::for_picture(input.shape(), *stated);
  if (!is_float32(input)) return std::nullopt;
  throw UsageError(
      fmt::format("as uint8, the picture {} must take raw pixels, but TFLITE_METADATA does not say how "
                  "they are scaled; calibrate on pixels, with `mean` and `std`",
                  describe(input)));
}

}  // namespace

void take_raw_pixels(PassContext& context, metadata::Descriptions& descriptions, const InterfaceRange& range_of_tensor,
                     const PictureScaling& given) {
  for (const Graph graph : entry_graphs(context.model())) {
    for (int index = 0; index < std::ssize(graph.inputs()); ++index) {
      const Tensor old = graph.inputs()[index];
      const std::optional<Range> range = old.dtype() == DType::UInt8 ? std::nullopt : range_of_tensor(old);
      const auto normalization =
          range ? pixel_normalization(old, *range, given, descriptions.find(metadata::Side::Input, old)) : std::nullopt;
      if (!normalization) continue;

      const Op reader = old.only_reader();
      const bool skips_floats = is_float32(old) && reader.is(OpCode::Quantize) && has_encoding(reader.output());
      const Tensor inner = skips_floats ? reader.output() : old;
      if (skips_floats) graph.remove(reader);
      const Tensor pixels = scaling::add_raw_pixels(context, descriptions, old, inner, *normalization);
      pixels.set_name(old.name());
      if (!old.is_graph_output()) old.set_name(derived_name(old, "inner"));
      descriptions.hand_over(metadata::Side::Input, old, pixels);
      graph.replace_input(index, pixels);
      if (skips_floats) graph.remove(old);
      context.note(fmt::format("{} takes raw pixels", describe(pixels)));
    }
  }
}

}  // namespace tflpipe::quantizer
