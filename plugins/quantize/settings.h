#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan.h"
#include "tflpipe/samples.h"
#include "verify/metrics/score.h"

namespace tflpipe::quantizer {

enum class Mode : std::uint8_t { Int8, Int16x8, DynamicRange, WeightOnly, Float16, Float32 };

/// What a layer may be widened to.
enum class Fallback : std::uint8_t { Float32, Int16, Int16OrFloat32 };

/// The options of the pass `quantize`, which plugin.cpp explains.
struct Settings {
  Mode mode = Mode::Int8;
  std::optional<std::string> calibration;
  PictureScaling scaling;
  /// `OUTPUT=INPUT` pairs or `none`; empty if the user has not said.
  std::vector<std::string> state;
  DType io = DType::Float32;
  /// The inputs and outputs that have another type than `io`.
  std::map<TensorId, DType> io_of;
  bool strict = false;
  std::vector<std::string> include;
  std::vector<std::string> exclude;

  std::optional<bool> per_axis_dense;
  DType weight_type = DType::Int8;
  std::int64_t block_size = 0;
  std::int64_t min_elements = 0;

  bool equalize = true;
  bool correct_bias = true;
  bool fit_ranges = true;
  bool learn_rounding = true;
  bool drop_outliers = true;
  /// The words of the task, if the user has named one.
  std::vector<std::string> task;
  metrics::Floor floor;
  /// Whether layers may be widened when the user has set no floor.
  bool mixed = true;
  Fallback fallback = Fallback::Float32;
  std::optional<ByteSize> size;

  bool layers = true;
  bool op_pairs = false;

  DType io_for(Tensor port) const { return io_of.contains(port) ? io_of.at(port) : io; }
  bool has_integer_activations() const { return mode == Mode::Int8 || mode == Mode::Int16x8; }
  DType activation_type() const { return mode == Mode::Int16x8 ? DType::Int16 : DType::Int8; }
};

}  // namespace tflpipe::quantizer
