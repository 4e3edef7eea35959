#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tflpipe/samples.h"

namespace tflpipe::quantizer {

enum class Mode : std::uint8_t { Int8, Int16x8, DynamicRange, WeightOnly, Float16, Float32 };

/// The least accuracy that the user accepts.
struct Floor {
  std::optional<double> sqnr_db;
  std::optional<double> agreement;
  std::optional<double> accuracy;
  /// Whether operators may go back to float to reach it, or only to 16 bits.
  bool allows_float = true;

  bool is_set() const { return sqnr_db || agreement || accuracy; }
};

/// The options of the pass `quantize`, which plugin.cpp explains.
struct Settings {
  Mode mode = Mode::Int8;
  std::optional<std::string> calibration;
  PictureScaling scaling;
  DType io = DType::Float32;
  bool strict = false;
  std::vector<std::string> include;
  std::vector<std::string> exclude;

  bool per_axis_dense = true;
  DType weight_type = DType::Int8;
  std::int64_t block_size = 0;
  std::int64_t min_elements = 0;

  bool equalize = true;
  bool correct_bias = true;
  bool fit_ranges = true;
  bool drop_outliers = true;
  Floor floor;

  bool layers = true;
  bool op_pairs = false;

  bool has_integer_activations() const { return mode == Mode::Int8 || mode == Mode::Int16x8; }
  DType activation_type() const { return mode == Mode::Int16x8 ? DType::Int16 : DType::Int8; }
};

}  // namespace tflpipe::quantizer
