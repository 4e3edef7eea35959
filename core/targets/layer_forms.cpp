#include "targets/layer_forms.h"

#include <algorithm>
#include <array>

#include "targets/source.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::targets::forms {
namespace {

using Reason = std::optional<std::string>;

Reason reason_if(bool holds, const char* text) { return holds ? Reason(text) : std::nullopt; }

std::int64_t elements_in(Tensor tensor) { return tensor.shape().element_count(); }
std::int64_t channels_in(Tensor tensor) { return tensor.shape().padded_to(std::max(tensor.shape().rank(), 1))[-1]; }
bool is_one_row(Tensor tensor) { return elements_in(tensor) == channels_in(tensor); }

/// Whether this holds of the window along the rows or the columns, given the input's size there.
bool along_either_axis(Op op, bool (*holds)(const Window&, std::int64_t)) {
  const auto window = window_of(op);
  const Shape& image = op.input(0).shape();
  return window && image.rank() == 4 && (holds(window->height, image[1]) || holds(window->width, image[2]));
}

}  // namespace

Reason relu6(Op op) {
  return reason_if(op.is(OpCode::Relu6) || op.get(attr::activation) == Activation::Relu6, "it clamps at 6");
}

Reason relu_n1_to_1(Op op) {
  return reason_if(op.is(OpCode::ReluN1To1) || op.get(attr::activation) == Activation::ReluN1To1,
                   "it clamps at -1 and 1");
}

Reason many_rows(Op op) { return reason_if(!is_one_row(op.output()), "its result is more than a single row"); }

Reason padded_window(Op op) {
  const auto is_padded = [](const Window& window, std::int64_t size) { return window.pad_after(size) > 0; };
  return reason_if(along_either_axis(op, is_padded), "the target has only unpadded windows");
}

Reason skipping_window(Op op) {
  const auto skips = [](const Window& window, std::int64_t size) {
    return window.size == 1 && window.stride > 1 && size > 1;
  };
  return reason_if(along_either_axis(op, skips), "its window is one cell wide, and has a stride");
}

Reason dilated_strides(Op op) {
  const auto has_both = [](const Window& window, std::int64_t) { return window.dilation > 1 && window.stride > 1; };
  return reason_if(along_either_axis(op, has_both), "it has both a dilation and a stride");
}

Reason partial_mean(Op op) {
  const Tensor data = op.input(0);
  const auto is_last = [&](std::int64_t axis) { return axis == -1 || axis == data.shape().rank() - 1; };
  const bool takes_channels =
      channels_in(data) > 1 &&
      std::ranges::any_of(constant_ints(op.input(1)).value_or(std::vector<std::int64_t>()), is_last);
  return reason_if(takes_channels || elements_in(op.output()) != channels_in(data),
                   "it is not over all axes but the last");
}

Reason padded_channels(Op op) {
  const auto amounts = constant_ints(op.input(1));
  const bool pads_others =
      amounts && (amounts->size() != 8 ||
                  std::ranges::any_of(std::array{0, 1, 6, 7}, [&](int index) { return (*amounts)[index] != 0; }));
  return reason_if(pads_others, "it pads more than the rows and columns of an image");
}

Reason computed_operands(Op op) {
  return reason_if(
      std::ranges::none_of(op.inputs(), [](Tensor input) { return bool(lowering::constant_behind(input)); }),
      "neither input is a constant");
}

Reason uneven_operands(Op op) {
  const auto is_uneven = [&](Tensor input) {
    return input &&
           (lowering::constant_behind(input) ? !is_one_row(input) : elements_in(input) != elements_in(op.output()));
  };
  return reason_if(
      std::ranges::any_of(op.inputs(), is_uneven),
      "each input must be as large as the result, or else a constant: one number, or one for each channel");
}

Reason uneven_slopes(Op op) {
  const Tensor slopes = op.input(1);
  const bool is_by_channel = slopes && is_one_row(slopes) && channels_in(slopes) == channels_in(op.output()) &&
                             op.input(0).shape().sizes() == op.output().shape().sizes();
  return reason_if(!is_by_channel, "it has other than one slope for each channel");
}

}  // namespace tflpipe::targets::forms
