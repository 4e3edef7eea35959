#pragma once

// The two reasons to run a compiled model: to compare it with the model, and to measure it.

#include "run/rig.h"
#include "tflpipe/pass.h"

namespace tflpipe::c {

class Trials {
 public:
  Trials(PassContext& context, const Compiled& compiled) : context_(context), compiled_(compiled) {}

  /// Reports `measured`. Throws Error, naming the packages, if the programs are missing.
  void measure();
  /// Every layer, on the emulated core if that is at hand and the model suits it, and else on this computer.
  void check();

 private:
  PassContext& context_;
  const Compiled& compiled_;
  std::optional<Rig> rig_;
};

}  // namespace tflpipe::c
