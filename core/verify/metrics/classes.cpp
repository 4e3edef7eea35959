#include "verify/metrics/classes.h"

#include <algorithm>
#include <cmath>

namespace tflpipe::metrics {
namespace {

std::int64_t top_class(ClassScores scores, std::span<const float> row) {
  if (scores == ClassScores::ClassNumbers) return std::llround(row[0]);
  if (row.size() == 1) return row[0] > 0.5F ? 1 : 0;
  return std::ranges::max_element(row) - row.begin();
}

double probability(ClassScores scores, std::span<const float> row, std::int64_t chosen) {
  if (row.size() == 1) return chosen == top_class(scores, row) ? 1 : 0;
  if (scores == ClassScores::Probabilities) return row[chosen];
  double sum = 0;
  for (const float logit : row) sum += std::exp(static_cast<double>(logit) - row[chosen]);
  return 1 / sum;
}

}  // namespace

void ClassTally::add(ClassScores scores, const Array& expected, const Array& actual,
                     std::optional<std::int64_t> label) {
  const bool has_rows = scores != ClassScores::ClassNumbers && expected.shape().rank() > 0;
  const std::size_t width = has_rows ? expected.shape()[-1] : 1;
  if (actual.size() != expected.size()) return;
  for (std::size_t first = 0; first < expected.size(); first += width) {
    const std::span<const float> row = expected.view<float>().subspan(first, width);
    const std::int64_t wanted = top_class(scores, row);
    const std::int64_t got = top_class(scores, actual.view<float>().subspan(first, width));
    ++rows_;
    agreed_ += wanted == got ? 1 : 0;
    if (const double offered = probability(scores, row, wanted); std::isfinite(offered)) {
      offered_ += offered;
      kept_ += probability(scores, row, got);
    }
    if (!label || expected.size() != width) continue;
    ++labelled_;
    right_ += got == *label ? 1 : 0;
    originally_right_ += wanted == *label ? 1 : 0;
  }
}

ClassTally& ClassTally::operator+=(const ClassTally& other) {
  rows_ += other.rows_;
  agreed_ += other.agreed_;
  labelled_ += other.labelled_;
  right_ += other.right_;
  originally_right_ += other.originally_right_;
  kept_ += other.kept_;
  offered_ += other.offered_;
  return *this;
}

std::optional<double> ClassTally::share(std::int64_t hits) const {
  return labelled_ > 0 ? std::optional(static_cast<double>(hits) / static_cast<double>(labelled_)) : std::nullopt;
}

}  // namespace tflpipe::metrics
