#pragma once

#include <span>
#include <vector>

#include "cost.h"

namespace tflpipe::optimize {

/// A cost that is paid if any item of `switched` switches and any item of `kept` does not. An empty list always holds.
struct Penalty {
  std::vector<int> switched;
  std::vector<int> kept;
  Cost cost;
};

/// For each item, whether it switches.
using Choice = std::vector<bool>;

Cost cost_of(const Choice& choice, std::span<const Penalty> penalties);
/// The choice of least weight; of several, the one that switches fewest items.
Choice cheapest_choice(int item_count, std::span<const Penalty> penalties);

}  // namespace tflpipe::optimize
