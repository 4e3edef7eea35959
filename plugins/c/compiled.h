#pragma once

// A model as C, and the printing of it.

#include "plan/plan.h"

namespace tflpipe::c {

/// What firmware must reserve.
std::int64_t arena_size(const Plan& plan);

/// To watch it run, define `TFLPIPE_TRACE(layer, output, offset, data, size)` before the source. It is reached after
/// each call of a layer, once for each of the layer's outputs: `size` bytes at `data` are that output's from `offset`
/// on. A layer that has written nothing reaches it with a size of 0.
struct Compiled {
  struct Layer {
    Op op;
    std::vector<Tensor> outputs;
  };

  /// What the identifiers start with.
  std::string name;
  Cpu cpu;
  std::string header{};
  /// It holds a copy of the header, and so needs no other file.
  std::string source{};
  std::int64_t arena = 0;
  std::int64_t constant_bytes = 0;
  std::vector<Layer> layers{};
};

Compiled print_program(Program& program, const Plan& plan, const std::string& name, Cpu cpu);

}  // namespace tflpipe::c
