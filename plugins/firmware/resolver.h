#pragma once

#include <set>
#include <string>

#include "tflpipe/model.h"

namespace tflpipe::firmware {

/// What a `MicroMutableOpResolver` must be given to run a model.
struct Registrations {
  /// Its own methods, such as `AddConv2D`.
  std::set<std::string> methods;
  /// The kinds of operator that it has no method for.
  std::set<std::string> missing;
};
Registrations registrations_for(const Model& model);

}  // namespace tflpipe::firmware
