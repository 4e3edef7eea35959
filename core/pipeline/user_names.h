#pragma once

// A tensor that a pass adds gets a name such as `mul#258`, which means nothing to the user.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/step_state.h"

namespace tflpipe {

/// Puts the names of the user's model into what one step says. It compares the models only if there is need.
class UserNames {
 public:
  /// `models` are those whose tensors the step may name. Of two that have one name, the first counts.
  UserNames(Bytes original, std::vector<const Model*> models)
      : original_(std::move(original)), models_(std::move(models)) {}

  /// Replaces the made-up names that stand in quotes, as `describe` puts them.
  std::string in_text(std::string text);
  /// Does so for notes and warnings. A list in the details may hold layers, each with a `name` and a `type`: there the
  /// made-up name moves to `result`.
  void apply_to(detail::StepState& step);
  /// `name` itself if the user's model has it, or nothing is known of it.
  std::string known_as(const std::string& name);

 private:
  Value in_layers(const Value& detail);

  Bytes original_;
  std::vector<const Model*> models_;
  std::optional<std::map<std::string, std::string>> names_;
};

}  // namespace tflpipe
