#pragma once

// The inputs on which two formulas are likeliest to part: ties, thresholds, silence, and the ends of ranges.

#include <functional>
#include <random>
#include <span>
#include <string_view>
#include <vector>

#include "verify/hunt/intervals.h"
#include "verify/region.h"

namespace tflpipe::hunt {

/// A tensor whose values are to be chosen.
struct Slot {
  Tensor tensor;
  Shape shape;
  Intervals bounds;
};

/// The operands of `ops` that may be thresholds, scales or epsilons: constant data, but not the weights of layers.
std::vector<Tensor> plain_constants(std::span<const Op> ops);

/// How many values, or pairs of values, the tensors can have. 0 if they are too many to try.
std::size_t count_all_values(std::span<const Tensor> tensors);

class EdgeInputs {
 public:
  /// The kind that leaves nothing out.
  static constexpr std::string_view all_values = "all values";

  /// `constants` are those of the operators that will read the slots. If those are `elementwise` and the slots have few
  /// enough values, all of them are tried and nothing else. Otherwise the inputs that catch the most come first.
  EdgeInputs(std::vector<Slot> slots, std::span<const Tensor> constants, bool elementwise);

  std::size_t size() const { return inputs_.size(); }
  /// Such as "ties".
  std::string_view kind(std::size_t index) const { return inputs_[index].kind; }
  /// Sets a value for each slot.
  void fill(std::size_t index, Region::Values& values) const;
  void move_to_front(std::string_view kind);

 private:
  /// The number for an element of a slot, before it is brought within bounds.
  using Formula = std::function<double(std::size_t slot, std::size_t element, std::minstd_rand& random)>;
  struct Input {
    std::string_view kind;
    Formula formula;
  };

  void add_all_values(bool constants_vary);
  void add_edges(std::span<const Tensor> constants);
  void add_noise(std::string_view kind, double factor, double sign = 0, double offset = 0);
  void add_choice(std::string_view kind, std::vector<double> numbers);
  void add_each(std::string_view kind, const std::vector<double>& numbers);

  std::vector<Slot> slots_;
  /// The elements of the largest slot.
  std::size_t elements_ = 1;
  std::vector<Input> inputs_;
};

}  // namespace tflpipe::hunt
