#include "targets/placement/arena.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "targets/placement/head.h"
#include "targets/placement/operands.h"
#include "targets/placement/solve.h"

namespace tflpipe::placement {
namespace {

/// The sizes of the runtime's own structures.
namespace bytes_of {
constexpr int allocators_and_planner = 3 * 72;
constexpr int options_allocator = 16;
constexpr int graph = 16;
constexpr int node = 64;
constexpr int pointer = 8;
constexpr int full_tensor = 64;
constexpr int quantization = 24;
constexpr int variable_list = 16;
constexpr int variable_slot = 40;
constexpr int scratch_request = 16;
constexpr int lifetime_record = 32;
constexpr int planner_record = 40;
}  // namespace bytes_of

/// Room for one operator's scratch requests is always kept free while the model loads.
constexpr int spare_scratch_requests = 12;

using VariableName = std::pair<std::string, std::string>;
VariableName variable_name(Op handle) { return {handle.get(attr::container), handle.get(attr::shared_name)}; }

/// The form of a tensor that Prepare functions and the application see.
std::int64_t full_tensor_bytes(Tensor tensor) {
  if (!tensor) return 0;
  const std::int64_t scales = std::ssize(tensor.quantization().scales);
  return bytes_of::full_tensor + (scales == 0 ? 0 : bytes_of::quantization + round_up(4 + (4 * scales), 8));
}

/// Goes through the allocations of `AllocateTensors` in their order, since each is aligned on its own.
class Loader {
 public:
  Loader(const Model& model, const Head& head, Kernels kernels) {
    for (const Graph graph : model.graphs()) {
      for (const Op op : graph.ops()) nodes_.emplace_back(op, kernel_needs(op, kernels));
    }
    create_interpreter(model);
    prepare_kernels();
    plan_head(model, head);
    expose(model.main().inputs());
    expose(model.main().outputs());
  }

  void fill_in(Arena& arena) const {
    arena.tail = tail_;
    arena.total = round_up(std::max(arena.head + tail_, most_), arena_alignment);
    for (const auto& [op, needs] : nodes_) {
      if (!needs.is_known) arena.unknown_ops.push_back(op);
    }
  }

 private:
  void keep(std::int64_t size, std::int64_t alignment = arena_alignment) { tail_ = round_up(tail_ + size, alignment); }

  void borrow(std::int64_t size) {
    const std::int64_t requests = bytes_of::scratch_request * (scratch_count_ + spare_scratch_requests);
    most_ = std::max(most_, round_up(tail_, arena_alignment) + requests + size);
  }

  void create_interpreter(const Model& model) {
    keep(bytes_of::allocators_and_planner, 8);
    if (const int count = resource_variable_count(model); count > 0) {
      keep(bytes_of::variable_list);
      keep(bytes_of::variable_slot * count);
    }
    keep(bytes_of::options_allocator, 8);
    for (const Graph graph : model.graphs()) {
      const std::int64_t tensors = std::ssize(graph.tensors());
      tensor_count_ += tensors;
      keep(bytes_of::graph + (tail_bytes_per_tensor * tensors), 8);
    }
    keep(bytes_of::node * std::ssize(nodes_), 8);
    for (const auto& [op, needs] : nodes_) {
      if (needs.options > 0) keep(needs.options, op.is(OpCode::VarHandle) ? 8 : std::gcd(needs.options, 4));
    }
    for (const auto& [op, needs] : nodes_) {
      if (needs.state > 0) keep(needs.state);
    }
  }

  void prepare_kernels() {
    std::set<VariableName> stored;
    for (const auto& [op, needs] : nodes_) {
      for (const std::int64_t size : needs.tables) keep(size);
      if (op.is(OpCode::AssignVariable)) {
        const Op handle = op.input(0).producer();
        if (handle.is(OpCode::VarHandle) && stored.insert(variable_name(handle)).second) {
          keep(runtime_bytes(op.input(1)));
        }
      }
      std::int64_t operands = 0;
      for (const Tensor input : op.inputs()) operands += full_tensor_bytes(input);
      for (const Tensor output : op.outputs()) operands += full_tensor_bytes(output);
      // Several kernels ask for each operand twice, but not these two, whose operands are many or large.
      borrow(op.is_any({OpCode::FullyConnected, OpCode::UnidirectionalSequenceLstm}) ? operands : 2 * operands);
      scratch_count_ += std::ssize(needs.scratch);
    }
  }

  void plan_head(const Model& model, const Head& head) {
    if (scratch_count_ > 0) keep(bytes_of::pointer * scratch_count_, 8);
    const std::vector<Graph> graphs = model.graphs();
    for (const Graph graph : graphs) {
      for (const Tensor tensor : graph.tensors()) {
        if (tensor.is_variable()) keep(runtime_bytes(tensor));
      }
    }
    borrow(round_up(bytes_of::pointer * std::ssize(graphs), arena_alignment) +
           (bytes_of::lifetime_record * (tensor_count_ + scratch_count_)) +
           (bytes_of::planner_record * std::ssize(head.buffers)));
  }

  void expose(const std::vector<Tensor>& tensors) {
    keep(bytes_of::pointer * std::ssize(tensors));
    for (const Tensor tensor : tensors) keep(full_tensor_bytes(tensor), 8);
  }

  std::vector<std::pair<Op, KernelNeeds>> nodes_;
  std::int64_t tail_ = 0;
  /// The most that the tail and the loader's own working memory have taken together.
  std::int64_t most_ = 0;
  std::int64_t tensor_count_ = 0;
  std::int64_t scratch_count_ = 0;
};

/// As `live_bytes`, but planned tensors take only the union of their ranges.
std::vector<std::int64_t> bytes_in_use(const Head& head) {
  std::vector<std::int64_t> bytes = live_bytes(head.buffers);
  bytes.resize(head.op_at_step.size());
  std::vector<std::vector<int>> born(bytes.size());
  for (int index = 0; index < std::ssize(head.tensors); ++index) {
    if (head.planned_offsets[index] != unplaced) born[std::max(head.buffers[index].lifetime.first, 0)].push_back(index);
  }
  std::multimap<std::int64_t, Buffer> live;
  for (int step = 0; step < std::ssize(bytes); ++step) {
    for (const int index : born[step]) live.emplace(head.planned_offsets[index], head.buffers[index]);
    std::erase_if(live, [&](const auto& entry) { return entry.second.lifetime.last < step; });
    std::int64_t reached = 0;
    for (const auto& [offset, buffer] : live) {
      bytes[step] -= std::clamp<std::int64_t>(reached - offset, 0, buffer.size);
      reached = std::max(reached, offset + buffer.size);
    }
  }
  return bytes;
}

void find_peak(const Head& head, Arena& arena) {
  const std::vector<std::int64_t> bytes = bytes_in_use(head);
  if (bytes.size() < 2) return;
  const auto step = static_cast<int>(std::max_element(bytes.begin() + 1, bytes.end()) - bytes.begin());
  arena.peak_op = head.op_at_step[step];
  arena.peak_bytes = bytes[step];
  for (std::size_t index = 0; index < head.tensors.size(); ++index) {
    if (head.buffers[index].lifetime.contains(step)) arena.peak_tensors.push_back(head.tensors[index]);
  }
  std::ranges::stable_sort(arena.peak_tensors, std::greater(), runtime_bytes);
}

}  // namespace

std::int64_t arena_head_bytes(const Model& model, Kernels kernels) {
  std::int64_t most = 0;
  for (const Kernels library : libraries_in(kernels)) {
    const Head head = describe_head(model, library);
    most = std::max(most, place_greedily(head.buffers, head.planned_offsets).size);
  }
  return most;
}

Arena predict_arena(const Model& model, Kernels kernels) {
  // The greedy planner may take more for smaller buffers, so each library is followed on its own.
  Arena largest;
  Head its_head;
  for (const Kernels library : libraries_in(kernels)) {
    Head head = describe_head(model, library);
    Arena arena{.kernels = library, .head = place_greedily(head.buffers, head.planned_offsets).size};
    Loader(model, head, library).fill_in(arena);
    if (arena.total <= largest.total) continue;
    largest = std::move(arena);
    its_head = std::move(head);
  }
  find_peak(its_head, largest);
  return largest;
}

std::vector<std::int64_t> live_bytes_by_op(const Model& model, Kernels kernels) {
  const Head head = describe_head(model, kernels);
  const std::vector<std::int64_t> by_step = bytes_in_use(head);
  std::vector<std::int64_t> by_op;
  for (std::size_t step = 1; step < by_step.size(); ++step) {
    if (head.op_at_step[step] != head.op_at_step[step - 1]) by_op.push_back(0);
    by_op.back() = std::max(by_op.back(), by_step[step]);
  }
  return by_op;
}

std::int64_t tail_bytes(Op op, Kernels kernels) {
  const KernelNeeds needs = kernel_needs(op, kernels);
  std::int64_t bytes = bytes_of::node + needs.options + round_up(needs.state, arena_alignment);
  for (const std::int64_t size : needs.tables) bytes += round_up(size, arena_alignment);
  return bytes + (bytes_of::pointer * std::ssize(needs.scratch));
}

bool is_compiled_by_vela(const Model& model) {
  return std::ranges::any_of(
      model.graphs(), [](Graph graph) { return std::ranges::count(graph.ops(), "ethos-u", &Op::custom_name) > 0; });
}

int resource_variable_count(const Model& model) {
  std::set<VariableName> names;
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) {
      if (op.is(OpCode::VarHandle)) names.insert(variable_name(op));
    }
  }
  return static_cast<int>(names.size());
}

}  // namespace tflpipe::placement
