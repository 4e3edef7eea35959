#include "verify/metrics/tasks/planes.h"

namespace tflpipe::metrics {

std::optional<data::PictureLayout> input_picture(Graph graph) {
  for (const Tensor input : graph.inputs()) {
    if (const auto layout = data::picture_layout(input.shape())) return layout;
  }
  return std::nullopt;
}

Planes::Planes(const Array& values, bool channels_first)
    : values_(values.view<float>()), channels_first_(channels_first) {
  const Shape shape = values.shape().padded_to(4);
  const bool has_channels = values.shape().rank() >= 4;
  const int first_side = has_channels && !channels_first ? -3 : -2;
  height = shape[first_side];
  width = shape[first_side + 1];
  channels = has_channels ? shape[channels_first ? -3 : -1] : 1;
  batch = values.size() == 0 ? 0 : shape.element_count() / (pixels() * channels);
}

bool Planes::are_channels_first(Tensor output) {
  const Shape& shape = output.shape();
  if (shape.rank() != 4 || shape[3] == 1) return false;
  if (shape[1] == 1) return true;
  const auto input = input_picture(output.graph());
  if (!input) return false;
  const auto has_its_proportions = [&](int axis) {
    return shape[axis] * input->width == shape[axis + 1] * input->height;
  };
  return has_its_proportions(1) == has_its_proportions(2) ? input->channels_first : has_its_proportions(2);
}

}  // namespace tflpipe::metrics
