#pragma once

// A model as MACE Micro sees it: operators of one result each, which name their inputs by position.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/graph.h"
#include "tflpipe/value.h"

namespace tflpipe::mace {

inline constexpr std::string_view runtime_name = "MACE Micro";

/// Where a value comes from.
struct Reference {
  enum class Kind : std::uint8_t { Operator, Input, Constant };
  Kind kind = Kind::Operator;
  int index = 0;

  /// The operator's position and output slot, or a tag and the number of the input or constant, 16 bits each.
  /// Throws ModelError if the index does not fit.
  std::uint32_t packed() const;
};

/// A C++ class of the runtime.
struct Kernel {
  std::string_view type;
  std::string_view class_name;
  std::string_view header;
  /// Whether a run spoils what `OnInit` has set up.
  bool needs_restart = false;
};

struct Operator {
  Kernel kernel;
  std::vector<Reference> inputs;
  Shape shape;
  Value::Map arguments{};
  std::int64_t scratch_bytes = 0;
  /// The name of its result.
  std::string name{};
  /// Of its result, in the arena.
  std::int64_t offset = 0;
};

struct Constant {
  std::string name;
  /// Float32 or int32.
  Array value;
};

/// An input or output of the model.
struct Port {
  std::string name;
  Shape shape;
  Reference source;
};

struct Net {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Constant> constants;
  std::vector<Operator> operators;
  std::int64_t arena_bytes = 0;
  /// The position of the operator that computes each tensor.
  std::vector<std::pair<Tensor, int>> results;

  const Shape& shape_of(Reference reference) const;
  const std::string& name_of(Reference reference) const;
  /// The positions of the operators that read an input of the model.
  std::vector<int> input_readers() const;
  std::int64_t scratch_bytes() const;
};

/// Gives each operator its offset and the arena its size.
void plan_arena(Net& net);

}  // namespace tflpipe::mace
