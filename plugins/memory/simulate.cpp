#include "simulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "sweep.h"
#include "targets/placement/arena.h"
#include "targets/placement/head.h"
#include "targets/placement/solve.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/samples.h"

namespace tflpipe::memory {
namespace {

using Fault = std::optional<std::string>;

/// A tensor's bytes in the arena; none if it lies elsewhere.
struct Slot {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return std::max<std::int64_t>(end - begin, 0); }
  Slot shared_with(Slot other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  std::span<std::byte> in(std::vector<std::byte>& arena) const { return std::span(arena).subspan(begin, size()); }
};

/// Plays a sweep through, pixel by pixel and tap by tap.
bool reads_stay_ahead_of_writes(const Sweep& sweep, Slot input, Slot output) {
  const Sweep::Axis& rows = sweep.axes[0];
  const Sweep::Axis& columns = sweep.axes[1];
  const auto taps = [](const Sweep::Axis& axis, std::int64_t cell) {
    std::vector<std::int64_t> inside;
    for (std::int64_t tap = 0; tap < axis.window.size; ++tap) {
      const std::int64_t at = axis.first_tap(cell) + (tap * axis.window.dilation);
      if (at >= 0 && at < axis.input) inside.push_back(at);
    }
    return inside;
  };
  std::vector<std::vector<std::int64_t>> column_taps(columns.output);
  for (std::int64_t x = 0; x < columns.output; ++x) column_taps[x] = taps(columns, x);

  Slot written{output.begin, output.begin};
  for (std::int64_t y = 0; y < rows.output; ++y) {
    const std::vector<std::int64_t> row_taps = taps(rows, y);
    for (std::int64_t x = 0; x < columns.output; ++x) {
      written.end += sweep.output_pixel_bytes;
      for (const std::int64_t row : row_taps) {
        for (const std::int64_t column : column_taps[x]) {
          const std::int64_t read = input.begin + (((row * columns.input) + column) * sweep.input_pixel_bytes);
          if (written.shared_with({read, read + sweep.input_pixel_bytes}).size() > 0) return false;
        }
      }
    }
  }
  return true;
}

class ArenaSimulation {
 public:
  ArenaSimulation(const Model& model, const Rules& rules)
      : graph_(model.main()),
        rules_(rules),
        evaluator_(model),
        slots_(graph_.tensor_id_limit()),
        values_(graph_.tensor_id_limit()),
        reads_left_(graph_.tensor_id_limit()) {
    const placement::Head head = placement::describe_head(model, rules.kernels);
    const placement::Placement placed = placement::place_greedily(head.buffers, head.planned_offsets);
    for (std::size_t buffer = 0; buffer < head.tensors.size(); ++buffer) {
      const Tensor tensor = head.tensors[buffer];
      const std::int64_t offset = placed.offsets[buffer];
      if (tensor.graph() == graph_) slots_[tensor.id()] = {offset, offset + tensor.type().byte_size()};
    }
    std::minstd_rand random;
    noise_.resize(placed.size);
    for (std::byte& byte : noise_) byte = static_cast<std::byte>(random() >> 8);
    arena_ = noise_;
  }

  Fault run() {
    for (const Tensor input : graph_.inputs()) write(input, {});
    for (const Op op : graph_.ops()) {
      if (Fault fault = run(op)) return fault;
    }
    for (const Tensor output : graph_.outputs()) {
      if (!is_intact(output)) return fmt::format("{} is overwritten before the call ends", describe(output));
    }
    return std::nullopt;
  }

 private:
  Slot slot(Tensor tensor) const { return tensor ? slots_[tensor.id()] : Slot{}; }

  Fault run(Op op) {
    const std::vector<Tensor> inputs = op.inputs();
    const std::vector<Tensor> outputs = op.outputs();
    for (const Tensor input : inputs) {
      if (!is_intact(input)) return fmt::format("{} is overwritten before {} reads it", describe(input), describe(op));
      for (int index = 0; index < std::ssize(outputs); ++index) {
        if (slot(input).shared_with(slot(outputs[index])).size() == 0 || spares(op, input, index)) continue;
        return fmt::format("{} writes over {} while it still reads it", describe(op), describe(input));
      }
    }
    std::vector<Array> results = evaluate_in(arena_, op, inputs);
    results.resize(outputs.size());
    for (std::size_t index = 0; index < outputs.size(); ++index) write(outputs[index], results[index]);
    for (const Tensor input : inputs) {
      if (input && --reads_left_[input.id()] == 0) values_[input.id()] = {};
    }
    return std::nullopt;
  }

  /// Reads the operands among `from_memory` where they lie. No results if the evaluator cannot run the operator.
  std::vector<Array> evaluate_in(std::vector<std::byte>& memory, Op op, const std::vector<Tensor>& from_memory) {
    std::vector<Array> operands(op.input_count());
    for (int index = 0; index < op.input_count(); ++index) {
      const Tensor input = op.input(index);
      if (slot(input).size() > 0 && std::ranges::find(from_memory, input) != from_memory.end()) {
        operands[index] = Array::borrow(input.dtype(), input.shape().fixed(), slot(input).in(memory));
      } else if (input) {
        operands[index] = values_[input.id()];
      }
    }
    try {
      return evaluator_.run(op, operands);
    } catch (const ModelError&) {
      return {};
    }
  }

  /// Seeded values stand in for a missing result: any will do to show whether it survives.
  void write(Tensor tensor, Array value) {
    if (!tensor) return;
    const Slot place = slot(tensor);
    if (place.size() > 0) {
      const bool fits = value && std::ssize(value.bytes().span()) == place.size();
      if (!fits) value = seeded_value(tensor, tensor.shape().fixed(), tensor.id());
      // A kernel may hand back a view of its operand, which is to say of the arena.
      value = Array(value.dtype(), value.shape(), Bytes::copy_of(value.bytes().span()));
      std::memcpy(place.in(arena_).data(), value.bytes().data(), place.size());
    }
    values_[tensor.id()] = std::move(value);
    reads_left_[tensor.id()] = tensor.use_count();
  }

  bool is_intact(Tensor tensor) {
    if (slot(tensor).size() == 0 || !values_[tensor.id()]) return true;
    return std::memcmp(slot(tensor).in(arena_).data(), values_[tensor.id()].bytes().data(), slot(tensor).size()) == 0;
  }

  /// Whether the kernel reads each byte of `input` before result `index` changes it.
  bool spares(Op op, Tensor input, int index) {
    const Tensor output = op.output(index);
    if (rules_.in_place && has_trait(op, Trait::MovesData)) return writes_what_is_there(op, input, index);
    if (rules_.in_place && has_trait(op, Trait::InPlace)) {
      return slot(input).begin == slot(output).begin && slot(input).end == slot(output).end;
    }
    const std::optional<Sweep> sweep = sweep_of(op);
    return rules_.overlap && sweep && input.shape()[0] == 1 && input == op.input(0) &&
           std::ranges::count(op.inputs(), input) == 1 && reads_stay_ahead_of_writes(*sweep, slot(input), slot(output));
  }

  /// On noise, since real values may be equal by chance.
  bool writes_what_is_there(Op op, Tensor input, int index) {
    std::vector<Tensor> data;
    for (const int operand : data_inputs(op)) data.push_back(op.input(operand));
    const std::vector<Array> results = evaluate_in(noise_, op, data);
    const Slot output = slot(op.output(index));
    // A shape that is computed from seeded values may not fit, but a reshape keeps the bytes whatever it is.
    if (results.empty()) return has_trait(op, Trait::Reshapes) && slot(input).begin == output.begin;
    const std::span<const std::byte> result = results[index].bytes().span();
    const Slot shared = output.shared_with(slot(input));
    return std::ssize(result) == output.size() &&
           std::ranges::equal(result.subspan(shared.begin - output.begin, shared.size()), shared.in(noise_));
  }

  Graph graph_;
  Rules rules_;
  Evaluator evaluator_;
  std::vector<std::byte> arena_;
  /// The arena as it was before the call.
  std::vector<std::byte> noise_;
  /// These three are indexed by tensor id.
  std::vector<Slot> slots_;
  std::vector<Array> values_;
  std::vector<int> reads_left_;
};

}  // namespace

std::optional<std::string> find_fault_in_plan(const Model& model, const Rules& rules) {
  const std::vector<ArenaOffset> plan = model.memory_plan();
  for (const auto& [tensor, offset] : plan) {
    if (tensor.is_variable()) return fmt::format("{} is state, but its bytes are free between calls", describe(tensor));
    if (tensor.is_constant()) continue;
    if (tensor.graph() != model.main()) {
      return fmt::format("{} is outside the main graph, where offsets cannot be checked", describe(tensor));
    }
    if (offset < 0 || offset % std::max(bit_width(tensor.dtype()) / 8, 1) != 0) {
      return fmt::format("{} cannot start at offset {}", describe(tensor), offset);
    }
  }
  if (plan.empty()) return std::nullopt;
  if (placement::arena_head_bytes(model, rules.kernels) > largest_plan.bytes)
    return fmt::format("it spans more than {}, which is too much to check", to_string(largest_plan));
  return ArenaSimulation(model, rules).run();
}

}  // namespace tflpipe::memory
