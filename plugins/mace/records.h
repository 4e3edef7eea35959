#pragma once

#include <string>

#include "tflpipe/value.h"

namespace tflpipe::mace {

/// Lays out a tree of records as the runtime reads it in place.
///
/// A map is a record of its fields in order; the keys only document them. An integer or real is 4 little-endian bytes.
/// A list or string is a count and an offset from the start of its record, and its contents follow breadth first.
/// An element of a list that is not a map is a record of that one field.
std::string lay_out(const Value& root);

}  // namespace tflpipe::mace
