#pragma once

#include <string>
#include <vector>

#include "targets/target.h"
#include "tflpipe/model.h"

namespace tflpipe::targets {

/// Something that a target would not take.
struct Finding {
  int subgraph = 0;
  /// The operator's place in its subgraph; -1 for a tensor.
  int index = -1;
  /// Such as `CONV_2D`, or `tensor`.
  std::string kind;
  /// The tensor's name, or that of the operator's first result.
  std::string name;
  std::string reason;
  /// The pass that mends it; empty if none does.
  std::string remedy{};
};

struct Verdict {
  std::string target;
  bool is_delegate = false;
  std::vector<Finding> findings{};
};

/// `legalize` is named as a remedy only where it has worked on a copy of the model.
Verdict judge(const Model& model, const Target& target);

/// Lines for a terminal. Operators of one kind that fail for one reason share an entry, which names up to
/// `most_names` of them.
std::string to_string(const Verdict& verdict, std::size_t most_names);
/// The findings as a list, for JSON.
Value to_value(const Verdict& verdict);

}  // namespace tflpipe::targets
