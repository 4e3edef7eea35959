#pragma once

#include <string>
#include <vector>

#include "net.h"
#include "tflpipe/attributes.h"
#include "tflpipe/facts.h"

namespace tflpipe::mace {

/// Numbered as in the runtime.
enum class Arithmetic : std::uint8_t {
  Sum,
  Difference,
  Product,
  Quotient,
  Minimum,
  Maximum,
  SquaredDifference = 8,
  Power
};
enum class Reduction : std::uint8_t { Mean, Minimum, Maximum, Product, Sum };
enum class Pooling : std::uint8_t { Average = 1, Maximum };

/// Appends operators, each in a form that its kernel gets right on every call. No shape has rank 0.
class NetBuilder {
 public:
  Net& net() { return net_; }
  /// The operators from here on are named after this.
  void set_label(std::string label) { label_ = std::move(label); }

  Reference constant(const Array& value, std::string name = {});
  Reference scalar(float value);

  /// `x` itself if it has that shape.
  Reference view(Reference x, const Shape& shape);
  Reference copy(Reference x, const Shape& shape);
  /// One range for each axis.
  Reference slice(Reference x, const std::vector<SliceRange>& ranges);
  Reference concatenate(const std::vector<Reference>& parts, int axis, const Shape& shape);

  /// `inputs` are the image, of batch 1, the filter and any bias.
  Reference convolution(const std::vector<Reference>& inputs, const Window2D& window, bool depthwise,
                        Activation activation, const Shape& shape);
  Reference pool(Reference image, Pooling pooling, const Window2D& window, const Shape& shape);
  /// `inputs` are one row in any shape, weights [units, depth] and any bias.
  Reference dense(std::vector<Reference> inputs);

  Reference arithmetic(Arithmetic kind, Reference a, Reference b);
  /// The argument `activation` names the function. PRELU's slopes are a second input.
  Reference activation(std::vector<Reference> inputs, Value::Map arguments);
  /// None, RELU, RELU6 or RELU_N1_TO_1.
  Reference clamp(Reference x, Activation activation);
  /// Over the axes from `first` up to `end`, which stay with a size of 1.
  Reference reduce(Reference x, Reduction reduction, int first, int end);
  Reference softmax(Reference x);

 private:
  Reference append(Operator op);
  Reference ints(const std::vector<std::int64_t>& values);
  Reference slice_at_once(Reference x, const std::vector<SliceRange>& ranges);

  Net net_;
  std::string label_;
};

}  // namespace tflpipe::mace
