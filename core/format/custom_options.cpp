#include "format/custom_options.h"

#include <fmt/core.h>

#include <cstring>
#include <optional>

#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe::custom_ops {

Detection Detection::of(Op op) {
  const Value values = read_flexbuffer(op.custom_options());
  if (values.kind() != Value::Kind::Map) throw ModelError("its options are not a FlexBuffer map");
  const auto number = [&](std::string_view key, std::optional<double> fallback = {}) {
    const Value& value = values[key];
    if (value.kind() == Value::Kind::Bool) return value.as_bool() ? 1.0 : 0.0;
    if (value.kind() == Value::Kind::Int || value.kind() == Value::Kind::Real) return value.as_real();
    if (!fallback) throw ModelError(fmt::format("its option {} is not a number", key));
    return *fallback;
  };
  const auto count = [&](std::string_view key, std::optional<double> fallback = {}) {
    const double value = number(key, fallback);
    if (!(value >= 1 && value < 0x1p31)) throw ModelError(fmt::format("its option {} is out of range", key));
    return static_cast<std::int64_t>(value);
  };

  const Detection options{.classes = count("num_classes"),
                          .max_detections = count("max_detections"),
                          .classes_per_detection = count("max_classes_per_detection"),
                          .detections_per_class = count("detections_per_class", 100),
                          .suppresses_per_class = number("use_regular_nms", 0) != 0,
                          .min_score = static_cast<float>(number("nms_score_threshold", 0)),
                          .max_overlap = static_cast<float>(number("nms_iou_threshold")),
                          .y_scale = static_cast<float>(number("y_scale")),
                          .x_scale = static_cast<float>(number("x_scale")),
                          .height_scale = static_cast<float>(number("h_scale")),
                          .width_scale = static_cast<float>(number("w_scale"))};
  if (options.max_overlap > 0 && options.max_overlap <= 1) return options;
  throw ModelError("its nms_iou_threshold is not above 0 and at most 1");
}

TransposedConvolution TransposedConvolution::of(Op op) {
  constexpr std::int32_t same_padding = 1;
  struct {
    std::int32_t padding, stride_w, stride_h;
  } stored{};
  if (op.custom_options().size() < sizeof stored) throw ModelError("its options are cut short");
  std::memcpy(&stored, op.custom_options().data(), sizeof stored);
  if (stored.stride_w < 1 || stored.stride_h < 1) throw ModelError("its strides must be positive");
  return {stored.padding == same_padding ? Padding::Same : Padding::Valid, stored.stride_h, stored.stride_w};
}

}  // namespace tflpipe::custom_ops
