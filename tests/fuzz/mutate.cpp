#include "mutate.h"

#include <tflpipe/error.h>
#include <tflpipe/format.h>

#include <array>
#include <cstring>
#include <limits>
#include <random>

namespace tflpipe::fuzz {
namespace {

constexpr auto odd_numbers =
    std::to_array<std::int64_t>({0, 1, 2, 3, 4, 5, 7, 31, 64, -1, -2, -5, 1000, 65536, 2147483647, -2147483648});
constexpr auto odd_reals = std::to_array<float>(
    {0, -1, 1, 1e-30F, 1e30F, std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()});

class Mutator {
 public:
  explicit Mutator(std::uint32_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  // The graph refuses to hold some faults, such as a cycle, so those are made in the bytes.
  Bytes mutate_word(const Bytes& file) {
    std::string bytes(file.text());
    const auto word =
        static_cast<std::int32_t>(below(2) == 0 ? pick(odd_numbers) : static_cast<std::int64_t>(below(12)));
    std::memcpy(bytes.data() + (4 * below(std::min<std::size_t>(bytes.size(), 8192) / 4)), &word, sizeof word);
    return Bytes::copy_of(bytes);
  }

  void mutate_graph(Graph graph) {
    const Op op = pick(graph.ops());
    const int input = static_cast<int>(below(op.input_count() + 1));
    switch (below(8)) {
      case 0: return op.set_input(input, below(4) == 0 ? Tensor{} : pick(graph.tensors()));
      case 1: return op.remove_input(input);
      case 2: return mutate_option(op);
      case 3: return mutate_constant(op, input);
      case 4: return change_kind(op);
      default: return retype(pick(graph.tensors()));
    }
  }

 private:
  template <class Items>
  typename Items::value_type pick(const Items& items) {
    if (items.empty()) throw Error("nothing to mutate");
    return items[below(items.size())];
  }

  void mutate_option(Op op) {
    const auto [name, value] = pick(all_options(op).as_map());
    Value changed = pick(odd_numbers);
    if (value.kind() == Value::Kind::Bool) changed = !value.as_bool();
    if (value.kind() == Value::Kind::Real) changed = pick(odd_reals);
    if (value.kind() == Value::Kind::String) changed = below(7);
    if (value.kind() == Value::Kind::List) changed = std::vector(below(4), pick(odd_numbers));
    op.set_attributes(Attributes(op.attributes()).set(name, changed));
  }

  void mutate_constant(Op op, int input) {
    const Tensor constant = op.input(input);
    std::vector<float> values = constant.value().to_floats();
    if (values.empty()) return;
    values[below(values.size())] = is_float(constant.dtype()) ? pick(odd_reals) : static_cast<float>(pick(odd_numbers));
    op.set_input(input, op.graph().add_constant(Array::from_floats(constant.dtype(), constant.shape(), values),
                                                constant.quantization()));
  }

  void change_kind(Op op) {
    const Graph graph = op.graph();
    const std::vector<Tensor> inputs = op.inputs();
    std::vector<Tensor> outputs = op.outputs();
    const OpCode code = below(3) == 0 ? op.code() : static_cast<OpCode>(below(162));
    const Attributes attributes = code == op.code() ? op.attributes() : Attributes{};
    if (code == op.code() && below(2) == 0) outputs.push_back(graph.add_tensor(op.output().type()));
    else if (code == op.code()) outputs.resize(outputs.size() / 2);
    const std::vector<Tensor> old_outputs = op.outputs();
    graph.remove(op);
    graph.add_op(code, inputs, outputs, attributes);
    for (const Tensor output : old_outputs) {
      if (!output.producer()) graph.add_input(output);
    }
  }

  void retype(Tensor tensor) {
    TensorType type = tensor.type();
    const int axis = static_cast<int>(below(type.shape.rank() + 1));
    switch (below(6)) {
      case 0: type.dtype = static_cast<DType>(below(23)); break;
      case 1: type.shape = type.shape.inserted(axis, pick(odd_numbers) % 4); break;
      case 2: type.shape = type.shape.without(axis); break;
      case 3: type.quantization = Quantization::per_tensor(pick(odd_reals), pick(odd_numbers)); break;
      case 4:
        type.quantization =
            below(2) == 0 ? Quantization{} : Quantization{std::vector(type.shape[axis] % 4096, 0.5F), {0}, axis};
        break;
      default: type.shape = type.shape.with(axis, Dim(pick(odd_numbers), below(4) == 0));
    }
    if (!tensor.is_constant()) return tensor.set_type(type);
    if (type.byte_size() > 1 << 20 || type.shape.element_count() > 1 << 20) return;
    tensor.replace_uses_with(tensor.graph().add_constant(Array::zeros(type.dtype, type.shape), type.quantization));
  }

  std::mt19937 random_;
};

}  // namespace

Bytes mutate_model(const Bytes& file, std::uint32_t seed) {
  Mutator mutator(seed);
  Bytes result = file;
  const std::size_t wanted = 1 + mutator.below(3);
  for (std::size_t made = 0, tries = 0; made < wanted && tries < 30 && result.size() >= 8; ++tries) {
    try {
      const Model model = read_tflite(result);
      if (mutator.below(4) == 0) {
        const Bytes mutant = mutator.mutate_word(result);
        // The last mutation may be one that the reader refuses.
        if (made + 1 < wanted) read_tflite(mutant);
        result = mutant;
      } else {
        mutator.mutate_graph(model.graphs()[mutator.below(model.graphs().size())]);
        result = write_tflite(model);
      }
      ++made;
    } catch (const Error&) {
      continue;
    }
  }
  return result;
}

}  // namespace tflpipe::fuzz
