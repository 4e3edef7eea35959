#include "match/formula.h"

#include <algorithm>
#include <cmath>

namespace tflpipe::optimize {
namespace {

constexpr std::size_t most_operators = 12;

using Polynomial = std::vector<double>;

Polynomial multiply(const Polynomial& a, const Polynomial& b) {
  Polynomial product(a.size() + b.size() - 1);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) product[i + j] += a[i] * b[j];
  }
  return product;
}

Polynomial add(Polynomial a, const Polynomial& b) {
  a.resize(std::max(a.size(), b.size()));
  std::ranges::transform(a, b, a.begin(), std::plus());
  return a;
}

std::optional<Polynomial> combine(OpCode code, const Polynomial& a, const Polynomial& b) {
  switch (code) {
    case OpCode::Add: return add(a, b);
    case OpCode::Sub: return add(a, multiply(b, {-1}));
    case OpCode::Mul: return multiply(a, b);
    case OpCode::Div: return b.size() == 1 ? std::optional(multiply(a, {1 / b[0]})) : std::nullopt;
    default:
      if (b == Polynomial{2}) return multiply(a, a);
      return b == Polynomial{3} ? std::optional(multiply(a, multiply(a, a))) : std::nullopt;
  }
}

std::optional<Polynomial> read_polynomial(Tensor tensor, Tensor x, bool ignore_activation, std::size_t& visited) {
  constexpr std::size_t most_terms = 5;
  if (tensor == x) return Polynomial{0, 1};
  if (const auto number = uniform_float(tensor)) {
    return broadcasts_into(tensor.shape(), x.shape()) ? std::optional(Polynomial{*number}) : std::nullopt;
  }
  const Op op = private_source_of(tensor);
  if (!op.is_any({OpCode::Add, OpCode::Sub, OpCode::Mul, OpCode::Div, OpCode::Pow, OpCode::Neg, OpCode::Square}) ||
      (!ignore_activation && !is_plain(op, op.code())) || visited == most_operators) {
    return std::nullopt;
  }
  ++visited;
  const auto a = read_polynomial(op.input(0), x, false, visited);
  if (!a || a->size() > most_terms) return std::nullopt;
  if (op.input_count() == 1) return multiply(*a, op.is(OpCode::Neg) ? Polynomial{-1} : *a);
  const auto b = read_polynomial(op.input(1), x, false, visited);
  return b ? combine(op.code(), *a, *b) : std::nullopt;
}

bool read_product(Op op, Product& product, std::size_t& visited) {
  if (!is_plain(op, OpCode::Mul) && !is_plain(op, OpCode::Div)) return false;
  const auto scaling = scalar_operation(op);
  if (visited == most_operators || (op.is(OpCode::Div) && (!scaling || scaling->scalar_first))) return false;
  ++visited;
  if (scaling) product.coefficient *= op.is(OpCode::Div) ? 1.0 / scaling->scalar : scaling->scalar;
  for (const Tensor factor : scaling ? std::vector{scaling->x} : op.inputs()) {
    if (!read_product(private_source_of(factor), product, visited)) product.factors.push_back(factor);
  }
  return true;
}

}  // namespace

bool is_close(double a, double b) { return std::abs(a - b) <= 4e-7 * std::abs(b); }

Product product_at(Op root) {
  Product product;
  std::size_t visited = 0;
  read_product(root, product, visited);
  return product;
}

bool match_polynomial(Tensor tensor, Tensor x, const std::vector<double>& coefficients, bool ignore_activation) {
  std::size_t visited = 0;
  const auto found = read_polynomial(tensor, x, ignore_activation, visited);
  return found && std::ranges::equal(*found, coefficients, is_close);
}

Op match_sum(Tensor tensor, OpCode code, float number) {
  const Op sum = private_source_of(tensor);
  if (!is_plain(sum, OpCode::Add) && !is_plain(sum, OpCode::Sub)) return {};
  const auto shift = scalar_operation(sum);
  if (!shift || (sum.is(OpCode::Sub) ? shift->scalar_first || shift->scalar != -number : shift->scalar != number))
    return {};
  const Op op = private_source_of(shift->x);
  return op.is(code) ? op : Op();
}

}  // namespace tflpipe::optimize
