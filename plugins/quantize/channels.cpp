#include "channels.h"

#include <Eigen/Core>

#include "tflpipe/error.h"

namespace tflpipe::quantizer {
namespace {

using Eigen::ArrayXf;

/// How many consecutive elements belong to one channel.
std::int64_t run_length(const Shape& shape, int axis) {
  std::int64_t length = 1;
  for (int inner = axis + 1; inner < shape.rank(); ++inner) length *= shape[inner];
  return length;
}

}  // namespace

std::vector<float> channel_peaks(const Array& values, int axis) {
  const std::int64_t channels = values.shape()[axis];
  const std::int64_t run = run_length(values.shape(), axis);
  const std::span<const float> all = values.view<float>();
  std::vector<float> result(channels);
  auto peaks = ArrayXf::Map(result.data(), channels);
  for (std::size_t first = 0; first < all.size(); first += run * channels) {
    const auto block = Eigen::ArrayXXf::Map(&all[first], run, channels);
    if (run == 1) peaks = peaks.max(ArrayXf::Map(block.data(), channels).abs());
    else peaks = peaks.max(block.abs().colwise().maxCoeff().transpose());
  }
  return result;
}

float peak_of(const Array& values) {
  const std::span<const float> all = values.view<float>();
  return all.empty() ? 0 : ArrayXf::Map(all.data(), std::ssize(all)).abs().maxCoeff();
}

void scale_channels(Array& values, int axis, std::span<const float> factors) {
  const std::int64_t channels = values.shape()[axis];
  if (channels != std::ssize(factors)) throw ModelError("weights or a bias do not have the channels of their operator");
  const std::int64_t run = run_length(values.shape(), axis);
  const std::span<float> all = values.mutable_view<float>();
  const auto by = ArrayXf::Map(factors.data(), channels);
  for (std::size_t first = 0; first < all.size(); first += run * channels) {
    if (run == 1) ArrayXf::Map(&all[first], channels) *= by;
    else Eigen::ArrayXXf::Map(&all[first], run, channels).rowwise() *= by.transpose();
  }
}

}  // namespace tflpipe::quantizer
