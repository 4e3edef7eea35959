#pragma once

// What a user should hear about a model besides its values, above all what points into its graphs from outside.

#include <optional>
#include <string>
#include <vector>

#include "tflpipe/pass.h"

namespace tflpipe {

/// For a model as it was read: a warning if a built-in operator reads a tensor that the file gives no value.
std::vector<std::string> review_original(const Model& model);

/// For a step that has just changed `before` into `after`: has TFLITE_METADATA follow, unless the pass has rewritten it
/// itself, and warns if the memory plan was dropped. Throws ModelError if the entry cannot be kept true, or an operator
/// cannot do without the plan.
std::vector<std::string> review_step(const std::string& pass, Fidelity fidelity, const Model& before, Model& after);

/// Keeps `min_runtime_version` true after each step, so that exporters see the bytes that will be written.
class StatedRuntime {
 public:
  /// Raises it to what the model now needs, and takes back an earlier raise that is no longer needed.
  void renew(Model& model);

 private:
  Bytes original_;
  std::optional<Bytes> raised_;
};

/// For a finished model whose graphs were changed: warnings if it needs a later runtime than `needed_before`, and
/// about metadata that may now be out of date.
std::vector<std::string> review_metadata(const Model& model, const std::string& needed_before);

}  // namespace tflpipe
