#pragma once

#include <span>
#include <string>
#include <vector>

#include "tflpipe/graph.h"
#include "verify/data/array_file.h"
#include "verify/data/preparation.h"

namespace tflpipe::data {

/// The arrays in NumPy files, raw samples or tables.
struct ArraySets {
  /// `needed` are the inputs that are not fed back. Each file is a set, unless several inputs are needed and a folder
  /// has a file or sub-folder for each: then their first files are one set, their second files the next, and so on.
  ArraySets(const DataFiles& data, Graph graph, std::span<const Tensor> needed, const Preparation& preparation);

  std::vector<ArraySet> sets;
  /// A folder's `labels.npy`, which is for all the sets.
  std::optional<StoredArray> labels;
  /// From the tables' columns of labels, one for each sample that has one.
  std::vector<std::string> class_names;
};

}  // namespace tflpipe::data
