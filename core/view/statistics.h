#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::view {

struct KindTotals {
  std::int64_t count = 0;
  std::int64_t macs = 0;
};

/// Totals over all of a model's graphs.
struct Statistics {
  std::int64_t ops = 0;
  std::int64_t macs = 0;
  /// Elements of the constants that operators compute with, as opposed to shapes and axes. Shared ones count once.
  std::int64_t parameters = 0;
  std::int64_t parameter_bytes = 0;
  std::int64_t arena_bytes = 0;
  std::string runtime_version{};
  std::map<std::string, KindTotals> kinds{};
  std::vector<Tensor> dynamic_tensors{};
};
Statistics statistics_of(const Model& model);

/// What firmware must reserve for the model as it is, with any kernels of TFLite Micro, as `export-c` says by default.
/// Nothing if that runtime lacks an operator.
std::optional<std::int64_t> micro_arena_of(const Model& model);

/// The elements of an operator's constant data inputs, also where a DEQUANTIZE or DENSIFY unpacks them first.
std::int64_t parameters_of(Op op);

/// A graph's place in its model, which is its index in the file.
int index_of(Graph graph);

/// A metadata entry or an attached file.
struct Attachment {
  std::string name;
  std::int64_t size = 0;
  /// The contents, if they are a short line of text.
  std::string text{};
};
/// The memory plan is among them, as it is in the file.
std::vector<Attachment> metadata_of(const Model& model);
std::vector<Attachment> attached_files(const Model& model);

}  // namespace tflpipe::view
