#include "engine.h"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <map>
#include <set>

#include "tflpipe/error.h"
#include "verify/eval/lone_operator.h"

namespace tflpipe::mace {
namespace {

using eval::run_operator;
using Numbers = std::vector<std::int64_t>;

void expect(bool holds, const char* fault) {
  if (!holds) throw ModelError(fault);
}

/// A struct inside the file. Its fields go by their byte offsets, and an array is a count and an offset from here.
class Struct {
 public:
  Struct(const Bytes& file, std::size_t start) : file_(&file), start_(start) {}

  template <class T = std::int32_t>
  T at(std::size_t field) const {
    T value;
    std::memcpy(&value, bytes(field, sizeof value).data(), sizeof value);
    return value;
  }
  Bytes bytes(std::size_t offset, std::size_t length) const {
    expect(start_ + offset <= file_->size() && length <= file_->size() - start_ - offset, "it points outside the file");
    return file_->slice(start_ + offset, length);
  }
  std::uint32_t count(std::size_t array) const { return at<std::uint32_t>(array); }
  /// The runtime does not compare the index with the count, and relies on that for one array.
  Struct item(std::size_t array, std::size_t index, std::size_t size) const {
    return {*file_, start_ + at<std::uint32_t>(array + 4) + (index * size)};
  }
  Numbers numbers(std::size_t array) const {
    Numbers values;
    for (std::size_t index = 0; index < count(array); ++index) values.push_back(item(array, index, 4).at(0));
    return values;
  }
  std::string_view text(std::size_t array) const {
    const std::string_view padded = item(array, 0, 1).bytes(0, count(array)).text();
    return padded.substr(0, padded.find('\0'));
  }

 private:
  const Bytes* file_;
  std::size_t start_;
};

/// An OperatorDef's arguments, with the runtime's defaults.
class Arguments {
 public:
  explicit Arguments(const Struct& definition) {
    for (std::size_t index = 0; index < definition.count(36); ++index)
      by_name_.emplace(definition.item(36, index, 40).text(0), definition.item(36, index, 40));
  }
  float real(const char* name) const { return by_name_.contains(name) ? by_name_.at(name).at<float>(8) : 0; }
  int integer(const char* name, int usual) const { return by_name_.contains(name) ? by_name_.at(name).at(12) : usual; }
  std::string_view text(const char* name) const {
    return by_name_.contains(name) ? by_name_.at(name).text(16) : "NOOP";
  }
  Numbers numbers(const char* name) const { return by_name_.at(name).numbers(32); }
  int number(const char* name, std::size_t index) const { return static_cast<int>(numbers(name).at(index)); }

 private:
  std::map<std::string_view, Struct> by_name_;
};

Array scalar_of(float value) { return Array::from_floats(DType::Float32, {}, {&value, 1}); }

Array activated(const Array& x, const Arguments& arguments, const Array& slopes = {}) {
  const std::string_view name = arguments.text("activation");
  if (name == "NOOP") return x;
  if (name == "RELUX")
    return run_operator(OpCode::Minimum, {run_operator(OpCode::Relu, {x}), scalar_of(arguments.real("max_limit"))});
  if (name == "LEAKYRELU") return run_operator(OpCode::Prelu, {x, scalar_of(arguments.real("activation_coefficient"))});
  if (name == "PRELU") return run_operator(OpCode::Prelu, {x, slopes.reshaped({x.shape()[-1]})});
  const std::map<std::string_view, OpCode> plain{
      {"RELU", OpCode::Relu}, {"SIGMOID", OpCode::Logistic}, {"TANH", OpCode::Tanh}};
  return run_operator(plain.at(name), {x});
}

Attributes sliding(const Arguments& arguments) {
  return Attributes()
      .set(attr::padding, arguments.integer("padding", 1) == 0 ? Padding::Valid : Padding::Same)
      .set(attr::stride_h, arguments.number("strides", 0))
      .set(attr::stride_w, arguments.number("strides", 1));
}

// A depthwise filter is [multiplier, rows, columns, channels].
Array convolved(std::vector<Array> in, const Arguments& arguments, bool is_depthwise) {
  const Shape filter = in.at(1).shape();
  expect(in[0].shape()[0] == 1 && filter[3] == in[0].shape()[3], "it takes one image, with the channels of its filter");
  Attributes attributes = sliding(arguments);
  attributes.set(attr::dilation_h, arguments.number("dilations", 0))
      .set(attr::dilation_w, arguments.number("dilations", 1));
  if (is_depthwise) {
    in[1] = in[1].transposed({1, 2, 3, 0}).reshaped({1, filter[1], filter[2], filter[3] * filter[0]});
    attributes.set(attr::depth_multiplier, static_cast<int>(filter[0]));
  }
  in.resize(3);
  return activated(run_operator(is_depthwise ? OpCode::DepthwiseConv2D : OpCode::Conv2D, in, attributes), arguments);
}

Array pooled(const Array& x, const Arguments& arguments) {
  const std::map<int, OpCode> kinds{{1, OpCode::AveragePool2D}, {2, OpCode::MaxPool2D}};
  Attributes attributes = sliding(arguments);
  attributes.set(attr::filter_height, arguments.number("kernels", 0))
      .set(attr::filter_width, arguments.number("kernels", 1));
  return run_operator(kinds.at(arguments.integer("pooling_type", 1)), {x}, attributes);
}

Array elementwise(const Array& a, const Array& b, const Arguments& arguments) {
  using enum OpCode;
  const std::map<int, OpCode> kinds{
      {0, Add}, {1, Sub}, {2, Mul}, {3, Div}, {4, Minimum}, {5, Maximum}, {8, SquaredDifference}, {9, Pow}};
  expect(std::pair(a.shape().rank(), a.size()) >= std::pair(b.shape().rank(), b.size()),
         "its second operand is the larger, so it is wrong from the second call on");
  const bool is_swapped = arguments.integer("scalar_input_index", 1) == 0;
  return run_operator(kinds.at(arguments.integer("type", -1)), {is_swapped ? b : a, is_swapped ? a : b});
}

Array reduced(const Array& x, const Arguments& arguments) {
  constexpr std::array kinds{OpCode::Mean, OpCode::ReduceMin, OpCode::ReduceMax, OpCode::ReduceProd, OpCode::Sum};
  const Numbers axes = arguments.numbers("axis");
  return run_operator(kinds.at(arguments.integer("reduce_type", 0)),
                      {x, Array::from_ints(DType::Int32, {std::ssize(axes)}, axes)},
                      Attributes().set(attr::keep_dims, arguments.integer("keepdims", 0) != 0));
}

Array computed(std::string_view type, std::vector<Array> in, const Arguments& arguments) {
  const Array x = in.at(0);
  if (type == "Conv2D" || type == "DepthwiseConv2d") return convolved(in, arguments, type != "Conv2D");
  if (type == "Pooling") return pooled(x, arguments);
  if (type == "Eltwise") return elementwise(x, in.at(1), arguments);
  if (type == "Reduce") return reduced(x, arguments);
  if (type == "Activation") return activated(x, arguments, in.back());
  if (type == "Concat") return Array::concatenated(in, arguments.integer("axis", 3));
  if (type == "Reshape") return x.reshaped(Shape::of(in.at(1).to_ints()));
  if (type == "Softmax" && x.shape().rank() >= 2) return run_operator(OpCode::Softmax, {x});
  if (type == "StridedSlice" && x.shape().rank() <= 4) return run_operator(OpCode::StridedSlice, in);
  expect(type == "MatMul" && x.shape() == Shape{1, x.shape()[-1]}, "the runtime has no such kernel");
  if (arguments.integer("transpose_b", 0) == 0) in.at(1) = in.at(1).transposed({1, 0});
  in.resize(3);
  return run_operator(OpCode::FullyConnected, in);
}

class Engine {
 public:
  Engine(const Bytes& file, const std::vector<Array>& inputs)
      : header_(file, 0),
        net_(file, header_.at<std::uint64_t>(0)),
        graph_(file, header_.at<std::uint64_t>(8)),
        weights_(file, header_.at<std::uint64_t>(16)),
        inputs_(inputs) {
    expect(header_.at<std::uint64_t>(24) == file.size() && header_.at<std::uint64_t>(32) <= INT32_MAX,
           "its header has other sizes");
    expect(net_.count(28) == inputs.size() && net_.count(0) == graph_.count(0), "it lacks inputs or operators");
    arena_.assign(header_.at<std::uint64_t>(32), std::byte{0xff});
    // For input n, the runtime reads the whole length of the list from entry n on.
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      for (std::size_t index = 0; index < graph_.count(8); ++index)
        told_.emplace(input, graph_.item(8, input + index, 4).at(0));
    }
  }

  EngineRun run() {
    EngineRun run;
    for (std::size_t position = 0; position < net_.count(0); ++position) {
      try {
        run.results.push_back(execute(position));
      } catch (const ModelError& error) {
        throw ModelError(fmt::format("operator {}: {}", position, error.what()));
      } catch (const std::out_of_range&) {
        throw ModelError(fmt::format("operator {} lacks an input or argument, or has an unknown one", position));
      }
    }
    for (const std::int64_t reference : graph_.numbers(16)) {
      expect(source_of(reference) < net_.count(0), "an output lies outside the arena");
      run.outputs.push_back(value_of(reference, net_.count(0)));
    }
    return run;
  }

 private:
  static std::size_t source_of(std::int64_t reference) { return static_cast<std::uint32_t>(reference) >> 16; }
  Struct definition(std::size_t position) const { return net_.item(0, position, 76); }
  Shape result_shape(std::size_t position) const {
    return Shape::of(graph_.item(0, position, 20).item(12, 0, 8).numbers(0));
  }

  std::span<std::byte> place_of(std::size_t position) {
    const std::int64_t offset = definition(position).numbers(68).at(0);
    const std::int64_t size = 4 * result_shape(position).element_count();
    expect(offset >= 0 && offset % 4 == 0 && offset + size <= std::ssize(arena_), "a result lies outside the arena");
    return std::span(arena_).subspan(offset, size);
  }

  Array value_of(std::int64_t reference, std::size_t reader) {
    const std::size_t source = source_of(reference);
    const std::size_t number = reference & 0xffff;
    if (source == 0xfffe) {
      expect(told_.contains({number, reader}), "it is not told where an input lies");
      return inputs_.at(number).reshaped(Shape::of(net_.item(28, number, 40).numbers(12)));
    }
    if (source == 0xffff) {
      const Struct constant = net_.item(16, number, 68);
      const Shape shape = Shape::of(constant.numbers(0));
      expect(number < net_.count(16) && (constant.at(8) == 1 || constant.at(8) == 4), "there is no such constant");
      return {constant.at(8) == 1 ? DType::Float32 : DType::Int32, shape,
              weights_.bytes(constant.at(36), 4 * shape.element_count())};
    }
    expect(source < reader && number == 0, "it reads what is not computed yet");
    return {DType::Float32, result_shape(source), Bytes::copy_of(place_of(source))};
  }

  Array execute(std::size_t position) {
    const Struct context = graph_.item(0, position, 20);
    const std::string_view type = definition(position).text(24);
    expect(context.at<std::uint32_t>(0) == position, "it has another operator's kernel");
    const std::span<std::byte> place = place_of(position);
    std::vector<Array> operands;
    for (const std::int64_t reference : context.numbers(4)) {
      operands.push_back(value_of(reference, position));
      if (source_of(reference) >= position) continue;
      const std::span<std::byte> read = place_of(source_of(reference));
      const bool is_in_step = (type == "Activation" || type == "Eltwise" || type == "Reshape") &&
                              read.data() == place.data() && read.size() == place.size();
      expect(is_in_step || read.end() <= place.begin() || place.end() <= read.begin(), "it overwrites its own input");
    }
    Array result = computed(type, operands, Arguments(definition(position)));
    expect(result.shape() == result_shape(position) && result.dtype() == DType::Float32,
           "its result has another shape than is stated");
    std::memcpy(place.data(), result.bytes().data(), place.size());
    return result;
  }

  Struct header_;
  Struct net_;
  Struct graph_;
  Struct weights_;
  const std::vector<Array>& inputs_;
  std::vector<std::byte> arena_;
  /// Each input's number, with each operator that is set up again when it is registered.
  std::set<std::pair<std::size_t, std::size_t>> told_;
};

}  // namespace

EngineRun run_engine(const Bytes& file, const std::vector<Array>& inputs) { return Engine(file, inputs).run(); }

}  // namespace tflpipe::mace
