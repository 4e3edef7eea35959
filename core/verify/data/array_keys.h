#pragma once

#include <span>
#include <string>
#include <vector>

#include "tflpipe/model.h"
#include "verify/data/array_file.h"

namespace tflpipe::data {

/// What each array of a file is for, by its name. The pointers lead into the arrays given.
struct ArrayRoles {
  /// For each graph input, its array; several, `arr_0`, `arr_1`, ..., for a lone input; none for one that is fed back.
  std::vector<std::vector<const StoredArray*>> inputs;
  const StoredArray* labels = nullptr;
  /// Those that are named for no input, output or other signature.
  std::vector<const StoredArray*> spare{};
};

/// The input that a key names; null if there is none.
Tensor input_keyed(Graph graph, const std::string& key);

/// Throws UsageError if an input that is not fed back has no array.
ArrayRoles roles_of(const std::vector<StoredArray>& arrays, Graph graph, std::span<const Tensor> fed_back,
                    const std::string& path);

}  // namespace tflpipe::data
