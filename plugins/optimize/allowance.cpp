#include "allowance.h"

#include <algorithm>
#include <unordered_map>

#include "match/operands.h"

namespace tflpipe::optimize {

GrowthLimit::GrowthLimit(const Model& model, std::int64_t bytes) : bytes_(bytes) {
  std::unordered_map<const std::byte*, OpCode> reader_of;
  for (const Graph graph : model.graphs()) {
    for (const Tensor tensor : graph.tensors()) {
      if (std::ssize(tensor.stored_bytes()) <= bytes) continue;
      const std::vector<Use> uses = tensor.uses();
      if (uses.empty()) continue;
      const OpCode code = uses.front().op.code();
      const auto entry = reader_of.try_emplace(tensor.stored_bytes().data(), code).first;
      if (entry->second != code) kept_.insert(entry->first);
    }
  }
}

std::int64_t Allowance::bytes_freed(Tensor constant) const {
  return growth_.is_kept_elsewhere(constant) ? 0 : std::ssize(constant.stored_bytes()) / constant.use_count();
}

std::int64_t Allowance::bytes_to_copy(Tensor tensor) const {
  const Tensor stored = stored_constant(tensor);
  const bool is_shared = tensor.use_count() > 1 || stored.use_count() > 1 || growth_.is_kept_elsewhere(stored);
  return is_shared ? stored.type().byte_size() : 0;
}

Allowance::Allowance(Graph graph, const GrowthLimit& growth, const RoundingGuard& rounding)
    : graph_(graph), growth_(growth), rounding_(rounding) {
  measure();
  peak_ = std::ranges::max(live_bytes_);
}

void Allowance::measure() {
  const std::vector<Op> ops = graph_.ops();
  const int end = static_cast<int>(ops.size());
  step_of_.assign(graph_.op_id_limit(), -1);
  live_bytes_.assign(end + 1, 0);

  // Walking backwards, a tensor comes to life at its last reader and ends at its producer.
  std::vector<bool> is_live(graph_.tensor_id_limit());
  std::int64_t bytes = 0;
  const auto meet = [&](Tensor tensor) {
    if (!tensor || is_live[tensor.id()] || tensor.is_constant()) return;
    is_live[tensor.id()] = true;
    bytes += tensor.type().byte_size();
  };
  std::ranges::for_each(graph_.outputs(), meet);
  for (int step = end; step-- > 0;) {
    const Op op = ops[step];
    step_of_[op.id()] = step;
    for (int i = 0; i < op.input_count(); ++i) meet(op.input(i));
    for (int i = 0; i < op.output_count(); ++i) meet(op.output(i));
    live_bytes_[step] = bytes;
    for (int i = 0; i < op.output_count(); ++i) bytes -= op.output(i) ? op.output(i).type().byte_size() : 0;
  }
}

bool Allowance::reserve(std::span<const Op> ops, std::int64_t bytes) {
  if (step_of_.empty()) measure();
  std::vector<int> steps;
  for (const Op op : ops) {
    // An operator that is newer than the measurement waits for the next.
    if (op.id() >= std::ssize(step_of_)) return false;
    steps.push_back(step_of_[op.id()]);
  }
  const auto [first, last] = std::ranges::minmax(steps);
  const auto span = std::span(live_bytes_).subspan(first, last - first + 1);
  if (std::ranges::max(span) + bytes > peak_) return false;
  for (std::int64_t& live : span) live += bytes;
  return true;
}

}  // namespace tflpipe::optimize
