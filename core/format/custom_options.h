#pragma once

// The options of the custom operators that common models use. Each reader throws ModelError if they are malformed.

#include <cstdint>
#include <string_view>

#include "tflpipe/graph.h"

namespace tflpipe::custom_ops {

/// The last step of an SSD detector.
struct Detection {
  static constexpr std::string_view name = "TFLite_Detection_PostProcess";
  static Detection of(Op op);

  std::int64_t classes;
  std::int64_t max_detections;
  std::int64_t classes_per_detection;
  std::int64_t detections_per_class;
  bool suppresses_per_class;
  float min_score;
  float max_overlap;
  float y_scale;
  float x_scale;
  float height_scale;
  float width_scale;
};

/// MediaPipe's, which takes an image, weights [out, height, width, in] and a bias, and no output shape.
struct TransposedConvolution {
  static constexpr std::string_view name = "Convolution2DTransposeBias";
  static TransposedConvolution of(Op op);

  Padding padding;
  int stride_h;
  int stride_w;
};

}  // namespace tflpipe::custom_ops
