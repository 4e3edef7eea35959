#pragma once

// Rewrites the operators that a target would not take.
//
// For each such operator, lowerings are tried in turn, and tried again on what they build, until all of it is
// acceptable; anything else is taken back. So no lowering knows of targets, a chain such as BATCH_MATMUL to
// FULLY_CONNECTED to CONV_2D is found rather than written, and an operator is either mended or left as it was.
// Shorter chains come first, and lossy lowerings only once all others have failed.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/pass.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {

/// The two steps that are no lowerings, since they change the types of many tensors and may change the interface.
inline constexpr std::string_view settle_shapes_name = "settle-shapes";
inline constexpr std::string_view narrow_indices_name = "narrow-indices";

std::vector<Lowering> all_lowerings();

struct Legalized {
  /// The name of each lowering, as often as it was used.
  std::vector<std::string_view> applied{};
  bool is_lossy = false;
};

/// A float operator that the target has only in int8 counts as acceptable here, so that `quantize` can follow.
Legalized legalize(Model& model, const Target& target, const std::function<bool(std::string_view)>& is_enabled);

/// What a pass calls a lowering, in its help, its report and its option `disable`.
using ListedName = std::function<std::string_view(std::string_view name)>;

std::vector<Rewrite> listed_lowerings(const ListedName& listed = std::identity());

/// `legalize` as the work of a pass: it records what it did and left, and sets the fidelity.
void run_legalize(PassContext& context, const Target& target, const ListedName& listed = std::identity());

}  // namespace tflpipe::targets
