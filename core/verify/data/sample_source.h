#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "verify/data/input_arrays.h"
#include "verify/data/pictures.h"
#include "verify/data/recordings.h"

namespace tflpipe::data {

/// A user's samples for a graph, whatever their form.
class SampleSource {
 public:
  /// Without `scaling`, not even an empty one, a file of arrays is taken as it is: not scaled, not checked for NaN,
  /// and whole where the input is dynamic. Inputs that are `fed_back` need no data. Throws UsageError.
  SampleSource(const DataFiles& data, Graph graph, const std::optional<PictureScaling>& scaling,
               std::span<const Tensor> fed_back);

  std::size_t size() const;
  /// One value for each input, in its type; a real 0 for one that is fed back and has no data. Thread-safe.
  std::vector<Array> operator[](std::size_t index) const;
  /// The path of the file that a sample comes from.
  const std::string& file_of(std::size_t index) const;
  const std::optional<std::vector<std::int64_t>>& labels() const { return labels_; }
  /// Whether samples lie along an axis of their own, rather than along the inputs' batch axis.
  bool has_sample_axis() const { return has_sample_axis_; }

 private:
  std::size_t place_of_file(std::size_t index) const;

  /// In the order in which the reader counts them.
  std::vector<std::string> files_;
  std::optional<std::variant<InputArrays, Pictures, Recordings>> reader_;
  bool must_be_finite_;
  bool has_sample_axis_ = false;
  /// For each graph input, a real 0 if it is fed back, and else nothing.
  std::vector<Array> states_;
  std::optional<std::vector<std::int64_t>> labels_;
};

}  // namespace tflpipe::data
