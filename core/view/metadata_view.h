#pragma once

// TFLITE_METADATA, as `inspect` shows it.

#include <string>

#include "tflpipe/model.h"
#include "tflpipe/value.h"

namespace tflpipe::view {

/// Its fields under the format's own names, with `unknown` or `damaged` where that applies. Null if there is none.
Value describe_metadata(const Model& model);
/// The same as tables for a terminal; empty if there is none.
std::string metadata_tables(const Model& model);

}  // namespace tflpipe::view
