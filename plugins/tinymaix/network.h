#pragma once

// A model as TinyMaix sees it: layers that read and write offsets in one buffer.

#include <cstdint>
#include <string_view>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe::tinymaix {

inline constexpr std::string_view runtime_name = "TinyMaix";

/// The one type of all activations and weights, numbered as in the file.
enum class ElementType : std::uint8_t { Int8 = 0, Fp32 = 2, Fp16 = 3, Fp8E4M3 = 4, Fp8E5M2 = 5 };

struct Format {
  ElementType type = ElementType::Fp32;
  bool dequantize_output = true;
  bool big_endian = false;
  /// The runtime is built with TM_FASTSCALE, and so scales the sums of int8 convolutions in integers.
  bool fast_scale = false;

  bool is_int8() const { return type == ElementType::Int8; }
  bool is_fp8() const { return type == ElementType::Fp8E4M3 || type == ElementType::Fp8E5M2; }
  int element_bytes() const;
};

/// A shape without its batch, filled from the left with ones.
struct Dims {
  int rank = 3;
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t channels = 1;

  /// Whatever lies before the last two axes counts as height.
  static Dims of(const Shape& shape);
  std::int64_t count() const { return height * width * channels; }
  bool operator==(const Dims&) const = default;
};

/// How one layer sees some bytes. Each layer has its own view, so a reshape or a change of scale costs nothing.
struct Operand {
  Dims dims{};
  float scale = 1;
  int zero_point = 0;
  /// By how many steps the stored numbers are too high on average. A convolution that reads them makes up for it.
  double error = 0;
  /// Which value this is: 0 for the input, then counting up as layers compute new ones.
  int value = 0;
  std::int64_t offset = 0;

  static Operand of(Tensor tensor);
  bool is_read_like(const Operand& other) const;
};

/// How a convolution slides along one axis.
struct Slide {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;

  bool is_padded() const { return pad_before != 0 || pad_after != 0; }
};

/// Numbered as in the file.
enum class LayerKind : std::uint8_t { Convolution, Mean, Dense, Softmax, Reshape, Depthwise, Add };

struct TmdlLayer {
  LayerKind kind = LayerKind::Reshape;
  /// The operator that messages name.
  Op origin{};
  Operand input{};
  /// The other operand of an addition.
  Operand addend{};
  Operand output{};
  bool is_output = false;

  Slide vertical{};
  Slide horizontal{};
  Activation activation = Activation::None;
  int depth_multiplier = 0;
  /// Of int8 weights.
  std::vector<float> scales{};
  /// For each output channel, [input channel, row, column]. In an int8 file they are whole numbers.
  std::vector<float> weights{};
  /// One for each output channel. In an int8 file they count units of the accumulator.
  std::vector<double> bias{};

  bool is_convolution() const { return kind == LayerKind::Convolution || kind == LayerKind::Depthwise; }
  std::int64_t taps() const { return vertical.size * horizontal.size; }
};

struct Network {
  Format format;
  std::vector<TmdlLayer> layers{};
  std::int64_t buffer_bytes = 0;
  /// The `Operand::value` of each tensor that a layer computes.
  std::vector<std::pair<Tensor, int>> results{};
};

inline std::int64_t align8(std::int64_t bytes) { return (bytes + 7) / 8 * 8; }

/// The bytes that a layer may write at its output offset.
std::int64_t written_bytes(const TmdlLayer& layer, const Format& format);

/// A CONV_2D, DEPTHWISE_CONV_2D or FULLY_CONNECTED just as the model has it.
TmdlLayer weighted_layer(Op op, const Format& format);

/// Whether this PAD adds zeros around the rows and columns of an image, and nothing else.
bool pads_image(Op pad);
/// Has a convolution do the work of the PAD before it.
void absorb_padding(TmdlLayer& layer, Op pad);

}  // namespace tflpipe::tinymaix
