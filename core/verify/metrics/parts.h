#pragma once

// An output often packs unlike things, such as boxes up to 640 beside scores up to 1. One ratio for the whole would
// speak of the loudest alone, so each part gets its own.

#include <map>
#include <string>
#include <vector>

#include "verify/metrics/energy.h"
#include "verify/metrics/output_form.h"

namespace tflpipe::metrics {

/// No usual threshold on a probability is lower.
inline constexpr float least_threshold = 0.05F;

struct Part {
  /// Such as `from tensor 'scores'` or `at 4 to 6 of axis 2`; empty for a whole output.
  std::string place;
  Energy energy{};
  /// Probabilities that stay near zero in both models. Rounding wipes them out, and no threshold could tell.
  bool is_negligible = false;
};

/// The errors of one output, kept finely enough to be divided once all samples are in.
class PartTally {
 public:
  /// Both are float32. `usual` holds the means of `expected` over the samples, or nothing.
  void add(const OutputForm& form, const Array& expected, const Array& actual, std::span<const float> usual = {});
  PartTally& operator+=(const PartTally& other);

  const Energy& whole() const { return whole_; }
  /// By source where the graph joins several, else by the indices along an axis whose values differ widely in size.
  std::vector<Part> parts(const OutputForm& form) const;

 private:
  std::vector<Part> parts_by_source(const OutputForm& form) const;
  std::vector<Part> parts_by_size() const;

  Energy whole_;
  std::vector<Energy> by_source_;
  /// For each axis that may hold channels, and its length.
  std::map<std::pair<int, std::int64_t>, std::vector<Energy>> by_index_;
};

}  // namespace tflpipe::metrics
