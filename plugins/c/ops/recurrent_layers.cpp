// The LSTM and SVDF. Their matrix products are dense layers on one vector, whose results lie in scratch memory.

#include <fmt/core.h>

#include <algorithm>

#include "operators.h"
#include "ops/loops.h"
#include "ops/resolved/recurrent.h"
#include "ops/stored_weights.h"
#include "ops/variable_tensors.h"
#include "plan/dataflow.h"

namespace tflpipe::c {
namespace {

/// A dense layer on one vector of the type of `op`'s input.
struct Projection {
  Projection(Op op, const ResolvedLayer& numbers, DType output_type, const std::vector<Tensor>& weights,
             const std::vector<Tensor>& biases, Family family)
      : walk{.data = op.input(0), .channels = weights.front().shape()[1]} {
    if (walk.data.is_constant()) throw Unsupported("its data is a constant");
    WeightedLayer layer{walk, numbers, {}};
    layer.output_type = output_type;
    stack_weights(layer, weights, biases);
    kernel = kernel_for(layer, family);
    bytes = rounded_up(layer.weights.shape()[0] * bit_width(output_type) / 8);
  }

  /// The results go `offset` bytes into the scratch memory, and the kernel may use what follows them.
  std::string call(Places& places, std::string_view vector, std::int64_t offset) const {
    return fmt::format("{0}(const uint8_t*){1}, {2} + {3}, {2} + {4}, 0, 1);\n", kernel.opening(places, walk), vector,
                       places.scratch(), offset, offset + bytes);
  }

  ImageWalk walk;
  LayerKernel kernel;
  std::int64_t bytes = 0;
};

ResolvedLayer real_sums() {
  ResolvedLayer numbers;
  numbers.real_clamp = float_clamp(Activation::None);
  return numbers;
}

/// The results saturate to `output_type`, around 0.
ResolvedLayer integer_sums(DType input_type, std::int32_t zero_point, std::vector<Multiplier> multipliers,
                           DType output_type) {
  ResolvedLayer numbers;
  numbers.sum_type = input_type == DType::Int16 ? DType::Int64 : DType::Int32;
  numbers.data_zero_point = zero_point;
  numbers.output = {std::move(multipliers), 0, quantized_clamp(Activation::None, {output_type})};
  return numbers;
}

/// The state for a variable tensor, with room for a kernel to read past its end.
int tensor_state(Tensor variable, DType dtype, std::int64_t overread, Program& program) {
  if (!variable.is_variable()) throw Unsupported("its state is not a variable tensor");
  if (variable.dtype() != dtype) throw Unsupported::type_of(variable);
  const std::int64_t count = variable.shape().element_count();
  const std::array parts{reset_value(variable).reshaped({count}),
                         Array::zeros(dtype, {overread * 8 / bit_width(dtype)})};
  return program.state(fmt::format("tensor {}", variable.id()), Array::concatenated(parts, 0));
}

/// Goes through the vectors of the input in order. In the C of `step`, `in` and `out` point to one of the input and of
/// the output, which belong to the batch's `sequence`.
Node stepping_node(Op op, const std::function<std::string(Places&)>& step) {
  const Tensor input = op.input(0);
  const Tensor output = op.output();
  if (input.dtype() != output.dtype()) throw Unsupported("its input and output differ in type");
  const Shape& shape = input.shape();
  const std::int64_t rows = rows_of(output);
  const std::int64_t vectors = output.shape().element_count() / output.shape()[-1] / rows;
  const std::string sequence =
      shape.rank() == 3 && !op.get(attr::time_major) ? fmt::format("/ {}", shape[1]) : fmt::format("% {}", shape[-2]);
  return {.op = op,
          .reads = {Read::row_for_row(input, rows)},
          .writes = {output},
          .rows = rows,
          .print = [=](Places& places) {
            return for_loop("i", fmt::format("(int32_t)count * {}", vectors),
                            fmt::format("const int32_t sequence = ((int32_t)first * {1} + i) {2};\n"
                                        "const {0}* const in = {3} + i * {4};\n{0}* const out = {5} + i * {6};\n{7}",
                                        c_type(input.dtype()), vectors, sequence, places.rows(input), shape[-1],
                                        places.rows(output), output.shape()[-1], step(places)));
          }};
}

void require_plain_lstm(Op op, const LstmInputs& at) {
  if (op.get(attr::kernel_type) == "BASIC" || op.get(attr::diagonal_recurrent_tensors) ||
      !op.input(at.weights(InputGate)) || op.input(at.projection()) || op.get(attr::activation) != Activation::Tanh ||
      std::ranges::any_of(all_gates,
                          [&](Gate gate) { return op.input(at.peephole(gate)) || op.input(at.normalization(gate)); }))
    throw Unsupported(
        "only the LSTM with four gates and TANH has a kernel, with no peepholes, projection or normalisation");
}

std::string factor_fields(std::string_view name, Multiplier multiplier) {
  return fmt::format(".{0}_fraction = {1}, .{0}_exponent = {2}", name, multiplier.fraction, multiplier.exponent);
}

/// What tells the integer and the float LSTM apart.
struct LstmForm {
  ResolvedLayer of_input = real_sums();
  ResolvedLayer of_state = real_sums();
  DType gate_type = DType::Float32;
  /// Of its `tp_lstm`.
  std::string fields;
};

LstmForm lstm_form(Op op, std::int64_t cells) {
  const DType dtype = op.input(0).dtype();
  if (dtype == DType::Float32)
    return {.fields = ".clip = " + c_float(op.get(attr::cell_clip) > 0 ? op.get(attr::cell_clip) : INFINITY)};
  const ResolvedLstm by = resolve_lstm(op);
  if (!by.is_plain || dtype == DType::UInt8) throw Unsupported::type_of(op.input(0));
  std::vector<Multiplier> of_input;
  std::vector<Multiplier> of_state;
  for (const std::optional<ResolvedLstm::GateScales>& gate : by.gates) {
    of_input.insert(of_input.end(), cells, gate.value().input_to_gate);
    of_state.insert(of_state.end(), cells, gate.value().state_to_gate);
  }
  return {integer_sums(dtype, by.input_zero_point, of_input, DType::Int16),
          integer_sums(dtype, by.state_zero_point, of_state, DType::Int16), DType::Int16,
          fmt::format(
              ".bits = {}, .cell_min = {}, .cell_max = {}, .tanh_multiplier = {}, .tanh_shift = {}, .zero_point = {},\n"
              "      {},\n      {},\n      {}",
              bit_width(dtype), by.cell_limit.min, by.cell_limit.max, by.cell_to_tanh.multiplier, by.cell_to_tanh.shift,
              by.hidden_zero_point, factor_fields("kept", by.kept_to_cell),
              factor_fields("admitted", by.admitted_to_cell), factor_fields("hidden", by.to_hidden))};
}

void translate_lstm(Op op, Program& program) {
  const LstmInputs at(op);
  require_plain_lstm(op, at);
  const auto of_gates = [&](int (LstmInputs::*index)(Gate) const) {
    std::vector<Tensor> tensors(all_gates.size());
    for (const Gate gate : all_gates) tensors[gate] = op.input((at.*index)(gate));
    return tensors;
  };
  const std::int64_t cells = op.output().shape()[-1];
  const LstmForm form = lstm_form(op, cells);
  const Projection from_input(op, form.of_input, form.gate_type, of_gates(&LstmInputs::weights),
                              of_gates(&LstmInputs::bias), program.family());
  const Projection from_state(op, form.of_state, form.gate_type, of_gates(&LstmInputs::recurrent_weights), {},
                              program.family());
  const int hidden =
      tensor_state(op.input(at.output_state()), op.output().dtype(), from_state.kernel.overread, program);
  const int memory = tensor_state(op.input(at.cell_state()), form.gate_type, 0, program);

  Node node = stepping_node(op, [=](Places& places) {
    Source& source = places.source();
    source.use("lstm.h");
    const std::string cell_step = source.routine(
        "tp_lstm", "const void* gates, void* cell, void* state, void* out",
        fmt::format(
            "  static const tp_lstm lstm = {{\n      .cells = {}, .gates_apart = {}, {}}};\n  {}gates, cell, state, "
            "out);\n",
            cells, from_input.bytes * 8 / bit_width(form.gate_type), form.fields,
            form.gate_type == DType::Float32
                ? "tp_lstm_float(&lstm, "
                : fmt::format("tp_lstm_integer(&lstm, {}, ", source.constant(array_of<std::uint16_t>(sigmoid_table)))));
    const std::string state = fmt::format("({} + sequence * {})", places.state(hidden), cells);
    const std::string first = from_input.call(places, "in", 0);
    return first + from_state.call(places, state, from_input.bytes) +
           fmt::format("{}({}, {} + sequence * {}, {}, out);", cell_step, places.scratch(), places.state(memory), cells,
                       state);
  });
  node.scratch = from_input.bytes + from_state.bytes + std::max(from_input.kernel.scratch, from_state.kernel.scratch);
  node.overread = from_input.kernel.overread;
  program.add(std::move(node));
}

void translate_svdf(Op op, Program& program) {
  using enum ResolvedSvdf::Input;
  const Array time = known_values(op.input(TimeWeights));
  const DType dtype = time.dtype();
  const std::int64_t units = op.output().shape()[1];
  const std::int64_t taps = std::ssize(time) / units;
  Array bias = op.input(Bias) ? known_values(op.input(Bias)) : Array::zeros(DType::Float32, {units});
  ResolvedLayer numbers = real_sums();
  std::string fields =
      fmt::format(".filters = {}, .memory = {}, .units = {}, ", time.shape()[0], time.shape()[1], units);
  if (op.input(0).dtype() == DType::Float32) {
    const Activation activation = op.get(attr::activation);
    if (activation != Activation::None && !as_operator(activation)) throw Unsupported("its activation is not a clamp");
    if (dtype != DType::Float32) throw Unsupported("it quantises its input as it runs");
    fields +=
        fmt::format(".min = {}, .max = {}", c_float(float_clamp(activation).min), c_float(float_clamp(activation).max));
  } else {
    const ResolvedSvdf by = resolve_svdf(op);
    if (op.input(0).dtype() != DType::Int8 || (dtype != DType::Int8 && dtype != DType::Int16))
      throw Unsupported::type_of(op.input(0));
    numbers = integer_sums(DType::Int8, by.input_zero_point, {by.to_state}, dtype);
    const std::vector<std::int64_t> weights = time.to_ints();
    std::vector<std::int64_t> folded = op.input(Bias) ? bias.to_ints() : std::vector<std::int64_t>(units);
    for (std::int64_t tap = 0; tap < std::ssize(weights); ++tap)
      folded[tap / taps] -= by.state_zero_point * weights[tap];
    bias = Array::from_ints(DType::Int32, {units}, folded);
    fields += fmt::format(".bits = {}, .state_zero_point = {}, .zero_point = {},\n      {}", bit_width(dtype),
                          by.state_zero_point, by.output_zero_point, factor_fields("output", by.to_output));
  }
  const Projection features(op, numbers, dtype, {op.input(FeatureWeights)}, {}, program.family());
  const int state = tensor_state(op.input(State), dtype, 0, program);

  Node node = stepping_node(op, [=](Places& places) {
    Source& source = places.source();
    source.use("svdf.h");
    const std::string routine = source.routine(
        "tp_svdf", "const void* features, const void* time, const void* bias, void* state, void* out",
        fmt::format(
            "  static const tp_svdf svdf = {{\n      {}}};\n  tp_svdf_{}(&svdf, features, time, bias, state, out);\n",
            fields, dtype == DType::Float32 ? "float" : "integer"));
    const std::string projection = features.call(places, "in", 0);
    const std::string weights = source.constant(time);
    return projection + fmt::format("{}({}, {}, {}, {} + sequence * {}, out);", routine, places.scratch(), weights,
                                    source.constant(bias), places.state(state), time.size());
  });
  node.scratch = features.bytes + features.kernel.scratch;
  node.overread = features.kernel.overread;
  program.add(std::move(node));
}

}  // namespace

void add_recurrent_layers(Translations& table) {
  table[OpCode::UnidirectionalSequenceLstm] = table[OpCode::Lstm] = translate_lstm;
  table[OpCode::Svdf] = translate_svdf;
}

}  // namespace tflpipe::c
