#pragma once

// An exporter is a target's profile and a printer. This is the part that is the same for each.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "targets/target.h"
#include "tflpipe/pass.h"

namespace tflpipe::targets {

/// A pass that legalizes for a runtime with fixed shapes. `profile` names the target, which may depend on the options.
Pass lowering_pass(std::string name, std::string_view runtime,
                   const std::function<std::string(const PassContext&)>& profile);

/// Throws ModelError with all that the target has against the operator. `runtime` is its name in messages.
void require_accepted(Op op, const Target& target, std::string_view runtime);

/// For a runtime with fixed shapes: the operators that compute the outputs' values, in order, each of a form that the
/// target accepts. Those that only work out a shape or unpack a constant are left out. It stores the weights plainly
/// first, so give it a copy of the model.
std::vector<Op> operators_to_print(Graph graph, const Target& target, std::string_view runtime);

}  // namespace tflpipe::targets
