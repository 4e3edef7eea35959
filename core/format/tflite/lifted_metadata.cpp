#include "format/tflite/lifted_metadata.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe::tflite {
namespace {

using detail::Access;
using detail::ModelFields;

std::vector<Tensor> all_tensors(const Model& model) {
  std::vector<Tensor> tensors;
  for (const Graph graph : model.graphs()) std::ranges::copy(graph.tensors(), std::back_inserter(tensors));
  return tensors;
}

// int32 words: version, subgraph, count, then an offset for each tensor of all subgraphs.
ModelFields::Lifted lift_plan(Model& model, const Bytes& data, std::size_t position) {
  const Array array(DType::Int32, {static_cast<std::int64_t>(data.size() / 4)}, data);
  const auto words = array.view<std::int32_t>();
  const std::vector<Tensor> tensors = all_tensors(model);
  if (words.size() < 3 || words[2] < 0 || words[2] > std::ssize(words) - 3 || words[2] > std::ssize(tensors)) {
    throw ModelError(
        fmt::format("the memory plan ({}) does not fit the model's {} tensors", plan_name, tensors.size()));
  }
  for (int index = 0; index < words[2]; ++index) Access::data(tensors[index]).arena_offset = words[3 + index];
  return {position, words[0], words[1]};
}

Bytes lower_plan(const Model& model, const ModelFields::Lifted& plan) {
  const std::vector<Tensor> tensors = all_tensors(model);
  std::vector<std::int32_t> words{plan.version, plan.subgraph, static_cast<std::int32_t>(tensors.size())};
  for (const Tensor tensor : tensors) words.push_back(Access::data(tensor).arena_offset);
  return Bytes::copy_of(std::as_bytes(std::span(words)));
}

// Base-128 numbers: version 1, the count of subgraphs, and for each a count and that many (from, to) pairs of
// operator positions, which are doubled to leave a sign bit.
void lift_dependencies(Model& model, std::string_view data) {
  const auto require = [](bool condition) {
    if (!condition)
      throw ModelError(fmt::format("the metadata {} is damaged, or of a newer version", dependencies_name));
  };
  const auto next = [&] {
    std::uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
      require(!data.empty() && shift < 35);
      const auto byte = static_cast<unsigned char>(data.front());
      data.remove_prefix(1);
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
  };
  require(next() == 1);
  const std::uint64_t graph_count = next();
  require(graph_count <= model.graphs().size());
  for (int id = 0; id < static_cast<int>(graph_count); ++id) {
    const Graph graph = model.graph(id);
    const auto next_op = [&] {
      const std::uint64_t doubled = next();
      require(doubled % 2 == 0 && doubled / 2 < static_cast<std::uint64_t>(graph.op_count()));
      return graph.op(static_cast<int>(doubled / 2));
    };
    for (std::uint64_t edges = next(); edges > 0; --edges) {
      const Op first = next_op();
      Access::data(next_op()).runs_after.push_back(first.id());
    }
    Access::data(graph).order.revision.reset();
  }
}

Bytes lower_dependencies(const Model& model) {
  std::string data;
  const auto put = [&](std::size_t number) {
    for (; number >= 0x80; number >>= 7) data += static_cast<char>((number & 0x7F) | 0x80);
    data += static_cast<char>(number);
  };
  put(1);
  put(model.graphs().size());
  for (const Graph graph : model.graphs()) {
    std::vector<std::size_t> positions(graph.op_id_limit());
    std::vector<std::pair<std::size_t, std::size_t>> edges;
    for (std::size_t position = 0; const Op op : graph.ops()) {
      for (const int earlier : Access::data(op).runs_after) {
        if (graph.op(earlier)) edges.emplace_back(positions[earlier], position);
      }
      positions[op.id()] = position++;
    }
    std::ranges::sort(edges);
    put(edges.size());
    for (const auto& [from, to] : edges) {
      put(2 * from);
      put(2 * to);
    }
  }
  return Bytes::copy_of(data);
}

}  // namespace

void lift_metadata(Model& model, const std::vector<Metadata>& entries) {
  ModelFields& fields = Access::data(model);
  for (std::size_t position = 0; position < entries.size(); ++position) {
    const Metadata& entry = entries[position];
    if (entry.name == compression_name) {
      throw ModelError(
          fmt::format("compressed tensors ({}) are not supported; run tflpipe before compressing", entry.name));
    }
    if (entry.name == plan_name) {
      fields.memory_plan = lift_plan(model, entry.data, position);
    } else if (entry.name == dependencies_name) {
      lift_dependencies(model, entry.data.text());
      fields.control_dependencies = {.position = position};
    } else {
      fields.metadata.push_back(entry);
    }
  }
}

std::vector<Metadata> lowered_metadata(const Model& model) {
  const ModelFields& fields = Access::data(model);
  std::multimap<std::size_t, Metadata> lifted;
  if (fields.memory_plan)
    lifted.emplace(fields.memory_plan->position,
                   Metadata{std::string(plan_name), lower_plan(model, *fields.memory_plan)});
  if (fields.control_dependencies) {
    lifted.emplace(fields.control_dependencies->position,
                   Metadata{std::string(dependencies_name), lower_dependencies(model)});
  }
  std::vector<Metadata> entries = fields.metadata;
  for (const Metadata& entry : entries) {
    if (entry.name == plan_name || entry.name == dependencies_name)
      throw Error(fmt::format("the metadata {} cannot be set by hand", entry.name));
  }
  for (const auto& [position, entry] : lifted) {
    entries.insert(entries.begin() + static_cast<std::ptrdiff_t>(std::min(position, entries.size())), entry);
  }
  return entries;
}

}  // namespace tflpipe::tflite
