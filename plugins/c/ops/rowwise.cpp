// SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION, which work along the last axis.

#include "ops/resolved/rowwise.h"

#include <fmt/format.h>

#include <algorithm>

#include "operators.h"
#include "places.h"

namespace tflpipe::c {
namespace {

/// `function(in, out, length, fixed..., own...)` of a kernel file does one vector. Nodes share a routine if they
/// differ only in their `own` arguments.
struct VectorKernel {
  struct Argument {
    std::string type;
    std::string name;
    std::function<std::string(Source&)> value;
  };

  void pass(const std::string& name, std::int64_t value) {
    own.push_back({"int32_t", name, [value](Source&) { return fmt::to_string(value); }});
  }
  template <class T>
  void pass(const std::string& name, std::span<const T> values) {
    const Array array = array_of(values);
    own.push_back({fmt::format("const {}*", c_type(array.dtype())), name,
                   [array](Source& source) { return source.constant(array); }});
  }

  std::string file;
  std::string function;
  std::string fixed{};
  std::vector<Argument> own{};
};

void add_vector_node(Op op, Program& program, const VectorKernel& kernel) {
  const Tensor input = op.input(0);
  const std::int64_t length = input.shape()[-1];
  Node node = row_node(op, rows_of(input), {input}, [=](Places& places) {
    Source& source = places.source();
    source.use(kernel.file);
    std::string parameters =
        fmt::format("const {}* in, {}* out, int32_t elements", c_type(input.dtype()), c_type(op.output().dtype()));
    std::string passed = kernel.fixed;
    std::string arguments;
    for (const auto& [type, name, value] : kernel.own) {
      parameters += fmt::format(", {} {}", type, name);
      passed += ", " + name;
      arguments += ", " + value(source);
    }
    const std::string routine =
        source.routine(kernel.function, parameters,
                       fmt::format("  for (int32_t i = 0; i < elements; i += {0}) {1}(in + i, out + i, {0}{2});\n",
                                   length, kernel.function, passed));
    return fmt::format("{}({}, {}, {}{});", routine, places.rows(input), places.rows(op.output()),
                       places.elements(input), arguments);
  });
  node.overwrites = Overwrites::SameRows;
  program.add(std::move(node));
}

std::string lowest_of(Tensor tensor) { return fmt::format(", {}", range_of(tensor.dtype()).min); }

VectorKernel softmax_kernel(Op op, const Softmax8& by) {
  // A smaller exponential adds nothing to the sum, and its share rounds to zero. The first stands for them all.
  const auto end = std::ranges::find_if(by.exponentials.rbegin(), by.exponentials.rend(),
                                        [](std::int32_t each) { return each >= 1 << 11; });
  const std::span<const std::int32_t> table(by.exponentials.data(),
                                            std::min(by.exponentials.rend() - end + 1, std::ssize(by.exponentials)));
  VectorKernel kernel{"softmax_integer.h", op.is(OpCode::Softmax) ? "tp_softmax_8" : "tp_log_softmax_8",
                      lowest_of(op.input(0))};
  if (op.is(OpCode::Softmax))
    kernel.fixed += fmt::format(", {}{}", bit_width(op.output().dtype()), lowest_of(op.output()));
  kernel.pass("exponentials", table);
  kernel.pass("last", std::ssize(table) - 1);
  if (op.is(OpCode::LogSoftmax)) {
    kernel.file = "log_softmax.h";
    kernel.pass("reach", by.reach);
    kernel.pass("fraction", by.to_argument.fraction);
    kernel.pass("exponent", by.to_argument.exponent);
  }
  return kernel;
}

VectorKernel softmax_kernel(Op /*op*/, const Softmax16& by) {
  VectorKernel kernel{"softmax_integer.h", "tp_softmax_16"};
  kernel.pass("exponential", by.exponential.knots());
  kernel.pass("reciprocal", by.reciprocal.knots());
  kernel.pass("fraction", by.to_argument.fraction);
  kernel.pass("exponent", by.to_argument.exponent);
  return kernel;
}

void translate_softmax(Op op, Program& program) {
  if (op.input(0).dtype() != DType::Float32) {
    add_vector_node(op, program,
                    std::visit([&](const auto& by) { return softmax_kernel(op, by); }, resolve_softmax(op)));
  } else if (op.is(OpCode::Softmax)) {
    add_vector_node(op, program, {"vectors_float.h", "tp_softmax_float", ", " + c_float(op.get(attr::beta))});
  } else {
    add_vector_node(op, program, {"vectors_float.h", "tp_log_softmax_float"});
  }
}

void translate_l2_normalization(Op op, Program& program) {
  VectorKernel kernel{"vectors_float.h", "tp_l2_normalize_float"};
  if (op.input(0).dtype() != DType::Float32) {
    kernel = {"l2_normalize.h", "tp_l2_normalize_8", lowest_of(op.input(0))};
    kernel.pass("zero_point", resolve_l2_normalization(op).input_zero_point);
  }
  add_vector_node(op, program, kernel);
}

}  // namespace

void add_rowwise(Translations& table) {
  table[OpCode::Softmax] = table[OpCode::LogSoftmax] = translate_softmax;
  table[OpCode::L2Normalization] = translate_l2_normalization;
}

}  // namespace tflpipe::c
