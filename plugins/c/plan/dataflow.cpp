#include "plan/dataflow.h"

#include <algorithm>

#include "transform/schedule.h"

namespace tflpipe::c {

Dataflow::Dataflow(const Program& program) : nodes(program.nodes()), inputs(nodes.size()), outputs(nodes.size()) {
  std::unordered_map<Tensor, int> numbers;
  const auto number_of = [&](Tensor tensor) {
    const Tensor root = program.root_of(tensor);
    const auto [entry, is_new] = numbers.try_emplace(root, static_cast<int>(buffers.size()));
    if (is_new) buffers.push_back({root, root.type().byte_size()});
    return entry->second;
  };
  for (const Tensor input : program.graph().inputs()) number_of(input);
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const Read& read : nodes[node].reads) {
      if (program.root_of(read.tensor).is_constant()) continue;
      inputs[node].push_back({number_of(read.tensor), read});
      buffers[inputs[node].back().buffer].last_use = node;
    }
    for (const Tensor tensor : nodes[node].writes) {
      Buffer& written = buffers[outputs[node].emplace_back(number_of(tensor))];
      written.writer = written.last_use = node;
    }
  }
  for (const Tensor output : program.graph().outputs()) {
    if (!program.root_of(output).is_constant()) buffers[number_of(output)].last_use = static_cast<int>(nodes.size());
  }
}

void order_nodes(Program& program) {
  const Dataflow flow(program);
  placement::Workload workload;
  for (const Dataflow::Buffer& buffer : flow.buffers)
    workload.values.push_back({buffer.bytes, buffer.last_use == std::ssize(flow.nodes)});
  int last_effect = -1;
  for (int node = 0; node < std::ssize(flow.nodes); ++node) {
    placement::Task task{.writes = flow.outputs[node], .scratch = flow.nodes[node].scratch};
    for (const Dataflow::Input& input : flow.inputs[node]) {
      if (std::ranges::count(task.reads, input.buffer) > 0) continue;
      task.reads.push_back(input.buffer);
      if (flow.buffers[input.buffer].writer >= 0) task.after.push_back(flow.buffers[input.buffer].writer);
    }
    if (flow.nodes[node].op.has_effects()) {
      if (last_effect >= 0) task.after.push_back(last_effect);
      last_effect = node;
    }
    workload.tasks.push_back(std::move(task));
  }
  std::vector<Node> ordered;
  for (const int node : placement::schedule(workload)) ordered.push_back(std::move(program.nodes()[node]));
  program.nodes() = std::move(ordered);
}

}  // namespace tflpipe::c
