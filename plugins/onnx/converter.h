#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "layout.h"
#include "network.h"
#include "state.h"
#include "targets/target.h"
#include "tflpipe/graph.h"
#include "unsupported.h"

namespace tflpipe::onnx {

struct ConversionOptions {
  /// Inputs and outputs of rank 4 are NCHW.
  bool channels_first = false;
  /// Store int8 weights as uint8, with zero points 128 higher.
  bool unsigned_weights = false;
  /// See ops/dynamic_range.h.
  bool round_hybrid_inputs = false;
};

/// What all graphs of one model share while they are converted.
struct Conversion {
  ConversionOptions options;
  State state;
  targets::Target target = targets::load_target("onnx");
  Network network{};
  std::vector<std::string> warnings{};
};

/// A constant in a type that ONNX has.
struct Constant {
  Array value;
  Quantization quantization;

  /// Looks behind DEQUANTIZE and DENSIFY.
  static std::optional<Constant> of(Tensor tensor);
};

/// Converts one call of one graph, and knows the ONNX values of its tensors.
///
/// Operators compute on *real* values. Those of a quantised tensor come out of a DequantizeLinear and go into a
/// QuantizeLinear; between the two it has its *stored* value. For any other tensor the two are the same.
class Converter {
 public:
  struct Held {
    Layout layout;
    Wire stored;
  };

  explicit Converter(Conversion& conversion) : net(conversion.network), conversion_(conversion) {}

  /// Converts the operators of a graph whose inputs are defined. Throws ModelError with the operator and the limit.
  void convert(Graph graph);
  /// Converts a subgraph in place, from and to stored values in the natural layout.
  std::vector<Wire> call(Graph graph, const std::vector<Wire>& inputs) const;

  /// The layout in which the tensor is to be had for nothing.
  Layout layout_of(Tensor tensor) const;
  /// The layout of the largest of the tensors that have this rank. Among equals, one that layers want.
  Layout common_layout(const std::vector<Tensor>& tensors, int rank) const;

  /// The layout may have more axes than the tensor, which then gets leading ones, as in broadcasting.
  Wire stored(Tensor tensor, const Layout& layout);
  Wire stored(Tensor tensor) { return stored(tensor, natural(tensor.shape())); }
  Wire real(Tensor tensor, const Layout& layout);
  Wire real(Tensor tensor) { return real(tensor, natural(tensor.shape())); }
  /// In a layout of its rank, and then in `shape`, which must leave its scales' axis where the layout has it.
  Wire real(const Constant& constant, const Layout& layout, const Shape& shape);
  /// As int64, which ONNX wants for sizes and indices.
  Wire indices(Tensor tensor);
  /// The real value of a stored one, where `type` has the axes of that value.
  Wire decode(Wire stored, const TensorType& type);
  Wire encode(Wire real, const TensorType& type);

  void define_stored(Tensor tensor, Wire stored, const Layout& layout);
  void define_stored(Tensor tensor, Wire stored) { define_stored(tensor, stored, natural(tensor.shape())); }
  void define(Tensor tensor, Wire real, const Layout& layout);
  void define(Tensor tensor, Wire real) { define(tensor, real, natural(tensor.shape())); }
  /// Defines an operator's result, after its fused activation.
  void define_activated(Op op, Wire real, const Layout& layout);
  /// Makes another layout the one that `layout_of` gives.
  void prefer(Tensor tensor, const Layout& layout);

  /// Each layout that a tensor has been made in, the preferred one first.
  const std::unordered_map<Tensor, std::vector<Held>>& held() const { return held_; }
  const ConversionOptions& options() const { return conversion_.options; }
  State& state() const { return conversion_.state; }
  void warn(std::string message) { conversion_.warnings.push_back(std::move(message)); }

  Network& net;

 private:
  Wire activate(Wire real, Activation activation, Tensor result);
  Wire with_scales(const char* node_type, Wire x, const TensorType& type, DType result);

  Conversion& conversion_;
  std::unordered_map<Tensor, std::vector<Held>> held_;
};

/// The element type of a tensor's real value.
DType real_type(Tensor tensor);

/// The elements of an integer input that the profile wants constant.
Ints required_ints(Tensor tensor);

}  // namespace tflpipe::onnx
