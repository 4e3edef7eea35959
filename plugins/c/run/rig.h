#pragma once

// A compiled model, built with rig/driver.c and run.

#include "compiled.h"
#include "run/machine.h"
#include "tflpipe/product_check.h"

namespace tflpipe::c {

struct CallRecord {
  std::vector<Array> outputs;
  /// If it is traced: the outputs and the instructions of each layer.
  std::vector<std::vector<Array>> layer_outputs;
  std::vector<std::int64_t> layer_instructions;
  /// If it is not.
  std::int64_t instructions = 0;
  std::int64_t stack_bytes = 0;
};

class Rig {
 public:
  Rig(const Compiled& compiled, Graph graph, Machine machine)
      : compiled_(compiled), graph_(graph), machine_(std::move(machine)) {}

  const Machine& machine() const { return machine_; }
  /// Builds the program on first use. Throws ProductNotRun if the compiler cannot even build the driver, and CheckError
  /// if the model does not build or run.
  std::vector<CallRecord> run(const Calls& calls, bool is_traced);
  /// The text and data of the image that is not traced.
  std::int64_t flash_bytes();

 private:
  std::string built(bool is_traced);

  const Compiled& compiled_;
  Graph graph_;
  Machine machine_;
  files::ScratchFolder folder_;
};

}  // namespace tflpipe::c
