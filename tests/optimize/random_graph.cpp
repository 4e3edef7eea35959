#include "random_graph.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::testing {
namespace {

using Ints = std::vector<std::int64_t>;

constexpr std::int64_t most_elements = 600;

/// Each `add_` function extends the graph from a tensor, and returns null if that does not suit it.
class Generator {
 public:
  Generator(Graph graph, std::uint32_t seed) : graph_(graph), builder_(graph), random_(seed) {}

  void generate() {
    std::vector<Dim> dims(chance(60) ? 4 : between(2, 3));
    for (Dim& dim : dims) dim = pick({1, 2, 2, 3, 4, 4, 6});
    dims.front() = chance(20) ? Dim(1, true) : Dim(between(1, 2));
    const Tensor input = graph_.add_tensor({DType::Float32, Shape(dims)}, "input");
    graph_.add_input(input);
    values_ = {chance(25) ? add_conversion(input) : input};

    constexpr std::array steps{&Generator::add_transpose,
                               &Generator::add_transpose,
                               &Generator::add_transpose,
                               &Generator::add_reshape,
                               &Generator::add_reshape,
                               &Generator::add_function,
                               &Generator::add_function,
                               &Generator::add_constant_operand,
                               &Generator::add_constant_operand,
                               &Generator::add_binary,
                               &Generator::add_layer,
                               &Generator::add_layer,
                               &Generator::add_pool,
                               &Generator::add_pad,
                               &Generator::add_slice,
                               &Generator::add_gather,
                               &Generator::add_split,
                               &Generator::add_join,
                               &Generator::add_reduction,
                               &Generator::add_conversion,
                               &Generator::add_product,
                               &Generator::add_shuffle,
                               &Generator::add_centering};
    for (const int count = between(3, 18); graph_.op_count() < count;) {
      const Tensor x = chance(80) ? values_.back() : pick(values_);
      const Tensor y = (this->*steps[between(0, steps.size() - 1)])(x);
      if (y && y != x && y.shape().element_count() <= most_elements) values_.push_back(y);
    }
    for (const Tensor value : values_) {
      if (value != input && (value == values_.back() || chance(value.use_count() == 0 ? 80 : 6)))
        graph_.add_output(value);
    }
  }

 private:
  int between(std::int64_t low, std::int64_t high) { return static_cast<int>(low + (random_() % (high - low + 1))); }
  bool chance(int percent) { return between(1, 100) <= percent; }
  template <class T>
  T pick(const std::vector<T>& items) {
    return items[between(0, std::ssize(items) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return pick(std::vector(items));
  }
  Ints shuffled(std::int64_t count) {
    Ints order(count);
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t i = count; i-- > 1;) std::swap(order[i], order[between(0, i)]);
    return order;
  }
  /// -1 if the tensor has no static axis at the place that is drawn.
  int static_axis(Tensor x) {
    const int axis = between(0, x.shape().rank() - 1);
    return x.shape().dim(axis).dynamic ? -1 : axis;
  }
  int spelled(int axis, Tensor x) { return chance(30) ? axis - x.shape().rank() : axis; }
  static bool is_quantized(Tensor x) { return x.type().is_quantized(); }

  Quantization random_scale() { return Quantization::per_tensor(pick({0.03125F, 0.05F, 0.1F}), pick({0, 0, -5, 12})); }
  Attributes random_activation() {
    return Attributes().set(attr::activation,
                            chance(70) ? Activation::None : pick({Activation::Relu, Activation::Relu6}));
  }

  // No value is near zero, so that each may be a divisor.
  Tensor constant(const Shape& shape, DType dtype = DType::Float32, const Quantization& scales = {}) {
    const TensorType type{dtype, shape, scales};
    for (const Tensor old : constants_) {
      if (old.type() == type && chance(40)) return old;
    }
    std::vector<float> values(shape.element_count());
    const bool is_positive = chance(30);
    for (float& value : values) {
      value =
          static_cast<float>(between(8, 40) * (is_positive || chance(50) ? 1 : -1)) / (is_float(dtype) ? 32.0F : 1.0F);
    }
    return constants_.emplace_back(builder_.constant(Array::from_floats(dtype, shape, values), scales));
  }

  Tensor op(OpCode code, const std::vector<Tensor>& inputs, Attributes attributes = {}) {
    return builder_.op(code, inputs, std::move(attributes));
  }
  Tensor rescaled(Tensor y) {
    if (is_quantized(y) && chance(50)) y.set_type({y.dtype(), y.shape(), random_scale()});
    return y;
  }
  Tensor reshape(Tensor x, const std::vector<Dim>& dims) {
    Ints sizes;
    for (const Dim dim : dims) sizes.push_back(dim.dynamic ? -1 : dim.size);
    return std::ranges::count(sizes, -1) > 1 ? Tensor() : op(OpCode::Reshape, {x, builder_.ints(sizes)});
  }

  Tensor add_transpose(Tensor x) {
    Ints axes = shuffled(x.shape().rank());
    if (axes.size() == 4 && chance(70)) axes = pick<Ints>({{0, 3, 1, 2}, {0, 2, 3, 1}});
    if (last_axes_.size() == axes.size() && chance(60)) {
      for (std::size_t i = 0; i < axes.size(); ++i) axes[last_axes_[i]] = static_cast<std::int64_t>(i);
    }
    last_axes_ = axes;
    return op(OpCode::Transpose, {x, builder_.ints(axes)});
  }

  Tensor add_reshape(Tensor x) {
    std::vector<Dim> dims = x.shape().dims();
    const int axis = between(0, x.shape().rank() - 1);
    if (const Tensor old = pick(values_); chance(30) && x.shape().is_static() && old.shape().is_static()) {
      return old.shape().element_count() == x.shape().element_count() ? reshape(x, old.shape().dims()) : Tensor();
    }
    if (axis > 0 && (dims.size() == 4 || chance(40))) {
      dims[axis - 1] = dims[axis - 1] * dims[axis];
      dims.erase(dims.begin() + axis);
    } else if (dims.size() < 4) {
      const int factor = !dims[axis].dynamic && dims[axis].size % 2 == 0 && chance(50) ? 2 : 1;
      if (factor == 1 && chance(30)) return op(OpCode::ExpandDims, {x, builder_.index(axis)});
      dims[axis] = dims[axis] / factor;
      dims.insert(dims.begin() + axis + between(0, 1), factor);
    }
    return reshape(x, dims);
  }

  Tensor add_function(Tensor x) {
    if (is_quantized(x)) return chance(50) ? op(OpCode::Relu6, {x}) : rescaled(op(OpCode::Relu, {x}));
    if (chance(25)) {
      return op(pick({OpCode::Maximum, OpCode::Minimum}), {x, builder_.scalar(pick({0.0F, 6.0F, -1.0F, 1.0F}))});
    }
    return op(pick({OpCode::Relu, OpCode::Relu, OpCode::Relu6, OpCode::Tanh, OpCode::Logistic, OpCode::Neg, OpCode::Abs,
                    OpCode::Softmax}),
              {x});
  }

  Tensor add_constant_operand(Tensor x) {
    std::vector<Dim> dims = x.shape().dims();
    const int kept = chance(60) ? x.shape().rank() - 1 : between(0, x.shape().rank() - 1);
    for (int axis = 0; axis < std::ssize(dims); ++axis) {
      if (dims[axis].dynamic || !chance(axis == kept ? 80 : 10)) dims[axis] = 1;
    }
    while (!dims.empty() && dims.front().size == 1 && chance(70)) dims.erase(dims.begin());
    Tensor k = constant(Shape(dims), x.dtype(), x.quantization());
    const OpCode code = pick({OpCode::Add, OpCode::Mul, OpCode::Sub, is_quantized(x) ? OpCode::Add : OpCode::Div});
    if (!is_quantized(x) && chance(8)) k = builder_.scalar(code == OpCode::Div ? 1.0F : pick({0.0F, 1.0F}));
    const bool constant_first = code != OpCode::Div && chance(30);
    return rescaled(op(code, constant_first ? std::vector{k, x} : std::vector{x, k}, random_activation()));
  }

  // A dynamic axis may only meet a unit axis, or itself.
  static bool can_broadcast(Tensor a, Tensor b) {
    const Shape first = a.shape().padded_to(4);
    const Shape second = b.shape().padded_to(4);
    const auto fits = [](Dim p, Dim q) { return p == q || p == Dim(1) || q == Dim(1); };
    return a.dtype() == b.dtype() && std::ranges::equal(first.dims(), second.dims(), fits);
  }

  Tensor add_binary(Tensor x) {
    std::vector<Tensor> partners;
    std::ranges::copy_if(values_, std::back_inserter(partners), [&](Tensor other) { return can_broadcast(x, other); });
    return rescaled(
        op(pick({OpCode::Add, OpCode::Add, OpCode::Sub, OpCode::Mul}), {x, pick(partners)}, random_activation()));
  }

  Tensor layer(OpCode code, Tensor x, const Shape& kernel, Attributes attributes) {
    const int axis = code == OpCode::DepthwiseConv2D ? 3 : 0;
    const Shape channels{kernel[axis]};
    if (!is_quantized(x)) {
      const Tensor weights =
          chance(15) ? builder_.op(OpCode::Dequantize, {constant(kernel, DType::Float16)}, {}, {DType::Float32, kernel})
                     : constant(kernel);
      return op(code, {x, weights, code == OpCode::FullyConnected && chance(30) ? Tensor() : constant(channels)},
                std::move(attributes));
    }
    Quantization scales{{}, Ints(kernel[axis], 0), axis};
    Quantization products{{}, scales.zero_points, 0};
    for (int i = 0; i < kernel[axis]; ++i) {
      products.scales.push_back(scales.scales.emplace_back(pick({0.01F, 0.02F})) * x.quantization().scale());
    }
    return rescaled(op(code, {x, constant(kernel, DType::Int8, scales), constant(channels, DType::Int32, products)},
                       std::move(attributes)));
  }

  static bool is_image(Tensor x) { return x.shape().rank() == 4 && x.shape().with(0, 1).is_static(); }

  Attributes random_window(Tensor x, int size) {
    const int stride = pick({1, 1, 2});
    const bool fits = std::min(x.shape()[1], x.shape()[2]) >= size;
    return random_activation()
        .set(attr::padding, fits && chance(70) ? Padding::Valid : Padding::Same)
        .set(attr::stride_h, stride)
        .set(attr::stride_w, stride);
  }

  Tensor add_layer(Tensor x) {
    const Dim inputs = x.shape().dim(-1);
    if (inputs.dynamic) return {};
    const int outputs = chance(40) ? static_cast<int>(inputs.size) : pick({2, 4, 6});
    if (!is_image(x) || chance(20)) {
      return layer(OpCode::FullyConnected, x, {outputs, inputs},
                   random_activation().set(attr::keep_num_dims, chance(70)));
    }
    const int size = between(1, 3);
    if (chance(30)) {
      const int multiplier = pick({1, 1, 2});
      return layer(OpCode::DepthwiseConv2D, x, {1, size, size, inputs * multiplier},
                   random_window(x, size).set(attr::depth_multiplier, multiplier));
    }
    const int groups = inputs.size % 2 == 0 && outputs % 2 == 0 && chance(20) ? 2 : 1;
    return layer(OpCode::Conv2D, x, {outputs, size, size, inputs / groups}, random_window(x, size));
  }

  Tensor add_pool(Tensor x) {
    if (!is_image(x)) return {};
    if (x.shape()[3] % 4 == 0 && chance(40))
      return op(OpCode::DepthToSpace, {x}, Attributes().set(attr::block_size, 2));
    const int size = between(1, 3);
    return op(pick({OpCode::MaxPool2D, OpCode::AveragePool2D}), {x},
              random_window(x, size).set(attr::filter_height, size).set(attr::filter_width, size));
  }

  Tensor add_pad(Tensor x) {
    Ints amounts(2 * x.shape().rank());
    for (std::int64_t& amount : amounts) amount = chance(25) ? 1 : 0;
    if (is_image(x) && chance(70)) amounts = pick<Ints>({{0, 0, 1, 1, 1, 1, 0, 0}, {0, 0, 0, 1, 0, 1, 0, 0}});
    for (int axis = 0; axis < x.shape().rank(); ++axis) {
      if (x.shape().dim(axis).dynamic) amounts[2 * axis] = amounts[(2 * axis) + 1] = 0;
    }
    const Tensor table = builder_.constant(Array::from_ints(DType::Int32, {x.shape().rank(), 2}, amounts));
    if (chance(15)) return op(OpCode::MirrorPad, {x, table}, Attributes().set(attr::mode, MirrorMode::Symmetric));
    if (!is_quantized(x) && chance(15)) return op(OpCode::PadV2, {x, table, builder_.scalar(pick({0.0F, -2.0F}))});
    return op(OpCode::Pad, {x, table});
  }

  Tensor add_slice(Tensor x) {
    const int axis = static_axis(x);
    if (axis < 0) return {};
    const std::int64_t size = x.shape()[axis];
    const int begin = between(0, size - 1) / 2;
    if (chance(50)) return builder_.slice(x, axis, begin, between(1, size - begin));
    Ints begins(x.shape().rank(), 0);
    Ints strides(x.shape().rank(), 1);
    begins[axis] = begin - (chance(30) ? size : 0);
    strides[axis] = pick({1, 2, -1});
    const int all = (1 << x.shape().rank()) - 1;
    return op(OpCode::StridedSlice, {x, builder_.ints(begins), builder_.ints(begins), builder_.ints(strides)},
              Attributes().set(attr::begin_mask, chance(50) ? all : all & ~(1 << axis)).set(attr::end_mask, all));
  }

  Tensor add_gather(Tensor x) {
    const int axis = chance(50) ? x.shape().rank() - 1 : static_axis(x);
    if (axis < 0 || x.shape().dim(axis).dynamic) return {};
    Ints indices = shuffled(x.shape()[axis]);
    if (chance(30)) indices.resize(between(1, std::ssize(indices) + 1));
    return op(OpCode::Gather, {x, builder_.ints(indices)}, Attributes().set(attr::axis, spelled(axis, x)));
  }

  Tensor add_split(Tensor x) {
    const int axis = static_axis(x);
    if (axis < 0) return {};
    const int size = static_cast<int>(x.shape()[axis]);
    const bool unpacks = size <= 4 && x.shape().rank() > 1 && chance(40);
    if (!unpacks && size % 2 != 0) return {};
    std::vector<Tensor> parts =
        unpacks ? builder_.op_with_results(OpCode::Unpack, {x},
                                           Attributes().set(attr::num, size).set(attr::axis, spelled(axis, x)), size)
                : builder_.op_with_results(OpCode::Split, {builder_.index(spelled(axis, x)), x},
                                           Attributes().set(attr::num_splits, 2), 2);
    if (chance(40)) treat_alike(parts);
    values_.insert(values_.end(), parts.begin(), parts.end() - 1);
    if (chance(70) || parts.front().shape().rank() != x.shape().rank() - (unpacks ? 1 : 0)) return parts.back();
    if (unpacks) {
      return op(OpCode::Pack, parts,
                Attributes().set(attr::values_count, size).set(attr::axis, between(0, x.shape().rank() - 1)));
    }
    return parts.front().shape().is_static() ? op(OpCode::Concatenation, parts, Attributes().set(attr::axis, axis))
                                             : parts.back();
  }

  void treat_alike(std::vector<Tensor>& parts) {
    const Tensor first = chance(50)   ? add_layer(parts.front())
                         : chance(50) ? add_reshape(parts.front())
                                      : add_function(parts.front());
    if (!first) return;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      std::vector<Tensor> inputs = first.producer().inputs();
      inputs[0] = parts[i];
      parts[i] = builder_.copy(first.producer(), inputs).output();
    }
    parts.front() = first;
  }

  Tensor add_join(Tensor x) {
    const int axis = static_axis(x);
    if (axis < 0) return {};
    std::vector<Tensor> partners;
    std::ranges::copy_if(values_, std::back_inserter(partners), [&](Tensor other) {
      return other.type().same_encoding(x.type()) && other.shape().rank() == x.shape().rank() &&
             !other.shape().dim(axis).dynamic && other.shape().with(axis, 1) == x.shape().with(axis, 1);
    });
    return op(OpCode::Concatenation, {pick(partners), x}, Attributes().set(attr::axis, spelled(axis, x)));
  }

  Tensor add_reduction(Tensor x) {
    Ints axes = shuffled(x.shape().rank());
    axes.resize(std::min(between(1, 2), x.shape().rank()));
    const bool keep = std::ssize(axes) == x.shape().rank() || chance(60);
    for (std::int64_t& axis : axes) axis = spelled(static_cast<int>(axis), x);
    return op(pick({OpCode::Mean, OpCode::Sum, OpCode::ReduceMax}), {x, builder_.ints(axes)},
              Attributes().set(attr::keep_dims, keep));
  }

  Tensor add_conversion(Tensor x) {
    if (is_quantized(x) && chance(70)) return builder_.op(OpCode::Dequantize, {x}, {}, {DType::Float32, x.shape()});
    if (!values_.empty() && chance(60)) return {};
    return builder_.op(OpCode::Quantize, {x}, {}, {DType::Int8, x.shape(), random_scale()});
  }

  Tensor add_product(Tensor x) {
    if (is_quantized(x) || x.shape().rank() < 2 || x.shape().dim(-1).dynamic) return {};
    if (chance(50)) {
      const bool adjoint = chance(50);
      const Shape matrix = adjoint ? Shape{3, x.shape()[-1]} : Shape{x.shape()[-1], 3};
      return op(OpCode::BatchMatMul, {x, constant(matrix)}, Attributes().set(attr::adj_y, adjoint));
    }
    if (x.shape().dim(-2).dynamic) return {};
    Ints axes(x.shape().rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[axes.size() - 2], axes.back());
    const Tensor keys = op(OpCode::Tanh, {x});
    return op(OpCode::BatchMatMul, {x, op(OpCode::Transpose, {keys, builder_.ints(axes)})});
  }

  Tensor add_shuffle(Tensor x) {
    if (!is_image(x)) return {};
    const int axis = pick({1, 3});
    if (x.shape()[axis] % 2 != 0) return {};
    const Tensor groups = reshape(x, x.shape().with(axis, x.shape()[axis] / 2).inserted(axis, 2).dims());
    Ints axes{0, 1, 2, 3, 4};
    std::swap(axes[axis], axes[axis + 1]);
    return reshape(op(OpCode::Transpose, {groups, builder_.ints(axes)}), x.shape().dims());
  }

  Tensor add_centering(Tensor x) {
    const Dim channels = x.shape().dim(-1);
    if (is_quantized(x) || channels.dynamic) return {};
    const auto dense = [&] {
      return layer(OpCode::FullyConnected, x, {channels, channels}, Attributes().set(attr::keep_num_dims, true));
    };
    if (chance(70))
      x = values_.emplace_back(chance(50) ? dense() : op(OpCode::Add, {chance(50) ? x : dense(), dense()}));
    const Tensor axes = builder_.ints({chance(80) ? -1 : 0});
    const auto mean_of = [&](Tensor y) { return op(OpCode::Mean, {y, axes}, Attributes().set(attr::keep_dims, true)); };
    const Tensor mean = mean_of(x);
    const Tensor variance = mean_of(op(OpCode::SquaredDifference, {x, mean}));
    const Tensor spread = op(OpCode::Sqrt, {op(OpCode::Add, {variance, builder_.scalar(1)})});
    return op(OpCode::Div, {op(OpCode::Sub, {x, mean}), spread});
  }

  Graph graph_;
  Builder builder_;
  std::mt19937 random_;
  std::vector<Tensor> values_;
  std::vector<Tensor> constants_;
  Ints last_axes_;
};

}  // namespace

Model random_model(std::uint32_t seed) {
  Model model;
  Generator(model.main(), seed).generate();
  return model;
}

}  // namespace tflpipe::testing
