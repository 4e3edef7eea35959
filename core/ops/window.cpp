#include <algorithm>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

std::int64_t total_padding(const Window& window, std::int64_t input) {
  const std::int64_t reach = ((window.output_size(input).size - 1) * window.stride) + window.extent();
  return window.padding == Padding::Same ? std::max<std::int64_t>(reach - input, 0) : 0;
}

}  // namespace

Dim Window::output_size(Dim input) const {
  if (size < 1 || stride < 1 || dilation < 1) throw ModelError("a window's size, stride and dilation must be positive");
  const std::int64_t starts = padding == Padding::Same ? input.size : input.size - extent() + 1;
  return {std::max<std::int64_t>(starts + stride - 1, 0) / stride, input.dynamic};
}

std::int64_t Window::pad_before(std::int64_t input) const { return total_padding(*this, input) / 2; }

std::int64_t Window::pad_after(std::int64_t input) const { return total_padding(*this, input) - pad_before(input); }

std::optional<Window2D> window_of(Op op) {
  const bool is_pool = op.is_any({OpCode::AveragePool2D, OpCode::MaxPool2D, OpCode::L2Pool2D});
  const bool is_convolution = op.is_any({OpCode::Conv2D, OpCode::DepthwiseConv2D, OpCode::TransposeConv}) &&
                              op.input(1) && op.input(1).shape().rank() == 4;
  if (!is_pool && !is_convolution) return std::nullopt;

  const std::int64_t height = is_pool ? op.get(attr::filter_height) : op.input(1).shape()[1];
  const std::int64_t width = is_pool ? op.get(attr::filter_width) : op.input(1).shape()[2];
  const Padding padding = op.get(attr::padding);
  return Window2D{{height, op.get(attr::stride_h), op.get(attr::dilation_h), padding},
                  {width, op.get(attr::stride_w), op.get(attr::dilation_w), padding}};
}

}  // namespace tflpipe
