#pragma once

// Tells a fault from rounding, on inputs of any size.
//
// A fixed tolerance cannot: where large terms cancel, two right orders of adding differ by more than the result. So
// where the sides differ, the old one runs again with the operands of its arithmetic moved by a part in 100,000. A
// difference that such a nudge can cause is rounding. Comparisons, clamps and moves are not nudged, so ties stay ties.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "verify/comparison.h"
#include "verify/region.h"

namespace tflpipe::hunt {

/// Whether it compares, rounds or searches floats, so that its result jumps where they hardly move.
bool jumps(Op op);

struct Strictness {
  Tolerance tolerance;
  /// A NaN or an infinity may not become a number.
  bool is_exact = false;
  /// An error counts against its own element however small that is, as it must before a logarithm.
  bool minds_small_values = false;
  /// A difference will be looked into further, so one pair of nudged runs is enough.
  bool is_preliminary = false;
  /// The size that the result is known to reach. It grows with what is seen.
  double magnitude = 0;
};

/// The old operators and the new that should give one result.
class Contrast {
 public:
  struct Version {
    const Region::Side& side;
    /// For the side's model. Each run has a fork of it.
    const Evaluator& evaluator;
  };

  /// `originals` has the old model's tensor for each source of the new side.
  Contrast(Version before, Version after, std::vector<Tensor> originals, const Strictness& strictness);

  /// "element 7 was 51 and is now 50", if the new side is at fault on these values of the old model's tensors.
  /// Throws ModelError if the old side cannot run on them, or the new one has no kernel.
  std::optional<std::string> difference(const Region::Values& values);

  /// What the latest `difference` took: runs of either side, and elements computed in them.
  struct Work {
    double runs = 0;
    double elements = 0;
  };
  const Work& work() const { return work_; }

 private:
  /// With a number, it is that one of the nudged runs.
  Array run(const Version& version, const Region::Values& values, std::optional<int> nudged_run = {});
  Region::Values for_new_side(const Region::Values& values) const;
  /// For each of the result's `count` elements, whether rounding may explain a difference. It does not where a choice,
  /// such as a comparison, follows from round numbers and the old side's constants alone, unless the pass is not exact
  /// and a side has rounded on the way. `own` are the values for the new side.
  std::vector<bool> excusable_elements(const Region::Values& values, const Region::Values& own, std::size_t count);
  /// The margin, and the least size against which an error counts.
  std::pair<ErrorMargin, double> margin_for(const Array& expected) const;

  Version before_;
  Version after_;
  std::vector<Tensor> originals_;
  Strictness strictness_;
  /// On the old side.
  std::ptrdiff_t layers_;
  Work work_;
};

}  // namespace tflpipe::hunt
