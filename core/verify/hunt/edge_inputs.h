#pragma once

// The inputs on which two formulas are likeliest to part: ties, thresholds, silence, and the ends of ranges.

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "verify/hunt/draws.h"
#include "verify/hunt/intervals.h"
#include "verify/region.h"

namespace tflpipe::hunt {

/// A tensor whose values are to be chosen.
struct Slot {
  Tensor tensor;
  Shape shape;
  Intervals bounds;
  /// The weights of a layer that reads it, if its bounds are those of the graph.
  Tensor weights{};
};

/// The operands of `ops` that may be thresholds, scales or epsilons: constant data, but not the weights of layers.
std::vector<Tensor> plain_constants(std::span<const Op> ops);

/// How many values, or pairs of values, the tensors can have. 0 if they are too many to try.
std::size_t count_all_values(std::span<const Tensor> tensors);

/// What is known of the operators that will read the slots.
struct Readers {
  std::vector<Tensor> constants{};
  bool are_elementwise = false;
  /// Some of them compare, round or search.
  bool jump = false;
};

class EdgeInputs {
 public:
  /// The kind that leaves nothing out.
  static constexpr std::string_view all_values = "all values";

  /// If the readers are elementwise and the slots have few enough values, all of them are tried and nothing else.
  /// Otherwise the inputs that catch the most come first.
  EdgeInputs(std::vector<Slot> slots, const Readers& readers);

  std::size_t size() const { return inputs_.size(); }
  /// Such as "ties".
  std::string_view kind(std::size_t index) const { return inputs_[index].kind; }
  /// Sets a value for each slot.
  void fill(std::size_t index, Region::Values& values) const;
  void move_to_front(std::string_view kind);

 private:
  /// Gives the numbers for a slot's elements, before they are brought within bounds.
  using Formula = std::function<void(std::size_t slot, std::span<double> numbers, Draws& draws)>;
  struct Input {
    std::string_view kind;
    Formula formula;
  };

  /// `number(slot, element, draws)` gives one element.
  template <class Number>
  void add(std::string_view kind, Number number, std::size_t calls = 1);
  void add_all_values(bool constants_vary);
  void add_edges(const Readers& readers);
  void add_signs_of_filters(std::size_t place);
  void add_noise(std::string_view kind, double factor, double sign = 0, double offset = 0);
  void add_choice(std::string_view kind, std::vector<double> numbers);
  void add_each(std::string_view kind, const std::vector<double>& numbers);

  std::vector<Slot> slots_;
  /// The elements of the largest slot.
  std::size_t elements_ = 1;
  std::vector<Input> inputs_;
};

}  // namespace tflpipe::hunt
