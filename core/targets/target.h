#pragma once

// What a runtime, delegate or NPU accepts, as read from a YAML profile (docs/targets.md).

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "targets/features.h"
#include "targets/placement/kernel_needs.h"
#include "tflpipe/graph.h"

namespace tflpipe::targets {

/// `activations[*weights][>output]`.
struct TypePattern {
  /// Nothing stands for every type.
  std::optional<DType> activations{};
  /// Nothing stands for the type of the activations.
  std::optional<DType> weights{};
  /// Nothing stands for the result that the operator usually has: see `has_unusual_result`.
  std::optional<DType> output{};
  bool takes_any_output = false;
};
std::string to_string(const TypePattern& pattern);

struct OptionLimit {
  std::string name;
  /// As the text form writes them. Empty if any will do.
  std::vector<std::string> values{};
  std::optional<double> min{};
  std::optional<double> max{};
};

/// A form that the target takes, but runs several times slower than other ways to the same result.
struct SlowForm {
  /// Empty for all.
  std::vector<TypePattern> for_types{};
  /// The operator uses all of these.
  std::vector<Feature> with{};
};

/// What the target asks of one kind of operator.
struct Limits {
  /// Empty if any will do.
  std::vector<TypePattern> types{};
  /// By input number, for inputs that `types` does not cover, such as a bias.
  std::map<int, std::vector<DType>> input_types{};
  std::vector<int> constant_inputs{};
  std::vector<int> required_inputs{};
  std::vector<int> absent_inputs{};
  std::vector<OptionLimit> options{};
  std::vector<Feature> without{};
  std::optional<int> min_rank{};
  std::optional<int> max_rank{};
  std::optional<int> min_result_rank{};
  std::optional<int> max_result_rank{};
  std::optional<int> max_inputs{};
  std::optional<int> max_outputs{};
  std::optional<int> max_kernel{};
  std::optional<int> max_version{};
  std::vector<SlowForm> slow{};
  /// Further limits, each of which holds only for its `for_types` and `kernels`. An empty list stands for all.
  std::vector<Limits> also{};
  std::vector<TypePattern> for_types{};
  std::vector<placement::Kernels> kernels{};
};

enum class DynamicShapes : std::uint8_t {
  Allowed,
  /// The runtime never resizes a tensor, so the stored sizes must be the right ones.
  Ignored,
  Refused,
};

/// Such as {2, 4, 0}.
using Release = std::vector<int>;
std::optional<Release> parse_release(std::string_view text);

struct Target {
  std::string name;
  std::string description{};
  /// What it lacks runs on the CPU instead.
  bool is_delegate = false;
  bool sparse_weights = false;
  /// It works out a DEQUANTIZE or DENSIFY of a constant as it loads the model.
  bool unpacks_weights = false;
  /// As TFLite Micro, it places scratch memory only for the graphs that the main one runs.
  bool plans_main_graph_only = false;
  DynamicShapes dynamic_shapes = DynamicShapes::Allowed;
  /// Types that no tensor may have, whatever reads it.
  std::vector<DType> refused_types{};
  /// Limits operators to the versions that this release of LiteRT has.
  std::optional<Release> release{};
  /// The libraries whose further limits count.
  placement::Kernels kernels = placement::Kernels::All;
  /// By `CONV_2D`, `CUSTOM:Name`, or `*` for all other built-in operators. An empty entry takes one away.
  std::map<std::string, std::optional<Limits>> operators{};

  /// Whether any limit depends on `kernels`.
  bool has_kernel_libraries() const;
  /// Null if the target lacks the operator.
  const Limits* limits_for(Op op) const;
};

std::vector<std::string> shipped_targets();
/// A shipped target by its name, or a profile by its path. `release`, if given, replaces the profile's.
/// Throws UsageError.
Target load_target(const std::string& name_or_path, const std::string& release = {});

}  // namespace tflpipe::targets
