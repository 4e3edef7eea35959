#include "accuracy/work.h"

#include <algorithm>

#include "plan.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

double element_count(Tensor tensor) { return static_cast<double>(tensor.shape().element_count()); }

double work_to_run(const Model& model) {
  double work = 1;
  for (const Op op : all_ops(model)) work += work_of(op);
  return work;
}

double work_to_prepare(const Model& model) {
  // Rough equivalents in multiply-accumulates. They only size measurements, and a wrong one costs time or samples.
  constexpr double per_weight = 60;
  constexpr double per_operator = 300'000;
  double work = 0;
  for (const Op op : all_ops(model)) {
    work += per_operator;
    for (const Tensor input : op.inputs()) work += input.is_constant() ? per_weight * element_count(input) : 0;
  }
  return work;
}

}  // namespace

double work_of(Op op) {
  constexpr double per_result_element = 20;
  constexpr double per_operator = 20'000;
  double work = static_cast<double>(macs(op)) + per_operator;
  for (const Tensor result : op.outputs()) work += per_result_element * element_count(result);
  return work;
}

std::size_t affordable_samples(const Model& model, double work, std::size_t fewest, std::size_t most) {
  return std::max(fewest, static_cast<std::size_t>(std::min(work / work_to_run(model), static_cast<double>(most))));
}

std::size_t affordable_variants(const Model& model, double work) {
  return static_cast<std::size_t>(work / (work_to_prepare(model) + work_to_run(model)));
}

}  // namespace tflpipe::quantizer
