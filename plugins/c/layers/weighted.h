#pragma once

// Convolutions and dense layers with constant weights. Other operators may hand parts of their work to them.

#include "layers/image_walk.h"
#include "ops/resolved/layers.h"

namespace tflpipe::c {

struct WeightedLayer {
  ImageWalk walk;
  /// The sum type and what follows from it; `layout` is not read.
  ResolvedLayer numbers;
  /// A row for each output channel, of taps and then channels. Float data may have int8 weights, with `weight_scales`.
  Array weights;
  std::vector<float> weight_scales{};
  /// May be absent.
  Array bias{};
  DType output_type = DType::Int8;
  /// Each group of input channels gives its own share of the output channels.
  std::int64_t groups = 1;
  /// It is one of many steps of an unrolled recurrent layer, which differ only in their scales and zero points.
  bool is_repeated = false;
};

/// A routine `name(weights, scales, in, out, scratch, first, count)` and its constants.
struct LayerKernel {
  std::string file;
  /// The fields of its `tp_layer`, but for the window.
  std::string fields;
  /// The groups follow each other in equal parts.
  Array weights;
  Array scales;
  std::int64_t scratch = 0;
  std::int64_t overread = 0;
  /// Whether it does pixels in pairs.
  bool takes_pairs = false;
  /// What `fields` reads as `own[i]`, from one more argument. Layers that differ only in these share a routine.
  std::vector<std::int64_t> own{};

  /// The start of a call of it, up to `in`. With several groups, it does the one in the C variable `group`.
  std::string opening(Places& places, const ImageWalk& walk, std::int64_t groups = 1) const;
};

/// Chooses the kernel, and lays the constants out for it.
LayerKernel kernel_for(const WeightedLayer& layer, Family family);

}  // namespace tflpipe::c
