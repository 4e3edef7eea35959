#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tflpipe/model.h"
#include "tflpipe/samples.h"

namespace tflpipe::view {

/// A map, with enums by name and a custom operator's FlexBuffer decoded.
Value options_of(Op op);
/// `micro_arena_of`, in the form of a report's `arena`.
Value describe_arena(const Model& model);
/// All that `inspect --json` says of a model (docs/inspecting.md).
Value describe_model(const Model& model, std::int64_t file_bytes);

/// The interface, the totals and where the cost lies, for a terminal.
std::string summarize_model(const Model& model, const std::string& title, std::int64_t file_bytes);
/// A row for each operator, for a terminal.
std::string list_operators(const Model& model);

/// Each operator's constants with their scales, keyed like `003_CONV_2D/weights` and `003_CONV_2D/weights_scales`.
std::vector<NamedArray> collect_weights(const Model& model);

}  // namespace tflpipe::view
