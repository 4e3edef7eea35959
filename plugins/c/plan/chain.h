#pragma once

// A dry run of one chain, which finds the order of its calls and the memory that it takes.

#include <map>

#include "plan/dataflow.h"
#include "plan/plan.h"

namespace tflpipe::c {

struct ChainNeeds {
  /// `output` may overlap `input` if it starts at least `lead` bytes before it.
  struct Trail {
    int output = 0;
    int input = 0;
    std::int64_t lead = 0;
  };

  Chain chain;
  /// The slots of each buffer that can be a ring.
  std::map<int, std::int64_t> rings{};
  std::vector<Trail> trails{};

  /// Of a buffer that the chain writes or reads.
  std::int64_t bytes_of(const Dataflow& flow, int buffer) const;
};

ChainNeeds rehearse_chain(const Dataflow& flow, int first, int last);

}  // namespace tflpipe::c
