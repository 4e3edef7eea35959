#include "pipeline/review.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "ir/storage.h"
#include "pipeline/described_interface.h"
#include "targets/placement/arena.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

constexpr std::string_view runtime_version_name = "min_runtime_version";

// Entries that say nothing of particular tensors or operators, or that are kept true.
constexpr auto independent_metadata =
    std::to_array<std::string_view>({runtime_version_name, "CONVERSION_METADATA", "TFLITE_METADATA", "buffer_location",
                                     "keep_stablehlo_constant", "reduced_precision_support", "vela_version"});

bool is_later(const std::string& version, const std::string& other) {
  return strverscmp(version.c_str(), other.c_str()) > 0;
}

}  // namespace

std::vector<std::string> review_original(const Model& model) {
  for (const Graph graph : model.graphs()) {
    for (const Tensor tensor : graph.tensors()) {
      if (!detail::Access::data(tensor).unfed) continue;
      for (const Use& use : tensor.uses()) {
        if (use.op.is(OpCode::Custom)) continue;
        return {fmt::format("{} reads {}, which the file gives no value", describe(use.op), describe(tensor))};
      }
    }
  }
  return {};
}

std::vector<std::string> review_step(const std::string& pass, Fidelity fidelity, const Model& before, Model& after) {
  const bool loses_plan = detail::Access::data(before).memory_plan && !detail::Access::data(after).memory_plan;
  std::vector<std::string> warnings = keep_described(pass, fidelity, before, after);
  if (!loses_plan) return warnings;
  if (placement::is_compiled_by_vela(after)) {
    throw ModelError(fmt::format(
        "{} changes the graph, but the ethos-u operator's code depends on its memory plan; run tflpipe before Vela",
        pass));
  }
  warnings.push_back(
      fmt::format("{} changed the graph, so the offline memory plan was dropped; plan-memory makes a new one", pass));
  return warnings;
}

void StatedRuntime::renew(Model& model) {
  std::vector<Metadata> entries = model.metadata();
  const auto entry = std::ranges::find(entries, runtime_version_name, &Metadata::name);
  if (entry == entries.end()) return;
  if (entry->data != raised_) original_ = entry->data;
  const std::string needed = runtime_version(model);
  // Converters pad the version to 16 bytes.
  raised_ = is_later(needed, std::string(original_.text()))
                ? Bytes::copy_of((needed + std::string(16, '\0')).substr(0, 16))
                : original_;
  if (entry->data == raised_) return;
  entry->data = *raised_;
  model.set_metadata(std::move(entries));
}

std::vector<std::string> review_metadata(const Model& model, const std::string& needed_before) {
  std::vector<std::string> warnings;
  const std::string needed = runtime_version(model);
  if (!needed_before.empty() && is_later(needed, needed_before)) {
    warnings.push_back(fmt::format("the model now needs runtime version {}; it needed {}", needed, needed_before));
  }
  for (const Metadata& entry : model.metadata()) {
    if (std::ranges::count(independent_metadata, entry.name) == 0) {
      warnings.push_back(fmt::format(
          "the metadata '{}' is kept as it was, but may describe the graph before it changed", printable(entry.name)));
    }
  }
  if (const std::size_t size = detail::Access::data(model).trailer.size(); size > 0) {
    warnings.push_back(
        fmt::format("{} bytes of unknown meaning follow the model; they are kept, but have moved", size));
  }
  return warnings;
}

}  // namespace tflpipe
