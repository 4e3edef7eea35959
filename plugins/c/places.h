#pragma once

// C expressions for where a node's operands lie.

#include "plan/plan.h"
#include "program.h"

namespace tflpipe::c {

class Places {
 public:
  Places(Program& program, const Plan& plan, int node) : program_(program), plan_(plan), node_(node) {}

  Source& source() { return program_.source(); }

  /// A pointer to the elements of a tensor or constant; for a ring, to its first slot.
  std::string start(Tensor tensor);
  /// A pointer to row `first` of a tensor that the node writes, or reads row for row. `count` rows follow unbroken.
  std::string rows(Tensor tensor);
  /// How many elements those rows hold.
  std::string elements(Tensor tensor) const;
  /// How many rows the ring of a tensor holds, row `y` in slot `y % slots`; 0 if the tensor is whole.
  std::int64_t slots(Tensor tensor) const;
  /// A `uint8_t*`, aligned to 8.
  std::string scratch() const;
  /// A pointer to the elements of a `Program::state`.
  std::string state(int number) const;

 private:
  std::int64_t row_elements(Tensor tensor) const;

  Program& program_;
  const Plan& plan_;
  int node_;
};

}  // namespace tflpipe::c
