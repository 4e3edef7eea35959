#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/array_file.h"
#include "tflpipe/model.h"

namespace tflpipe::data {

/// A real 0 in every element of an input.
Array initial_state(Tensor input);

/// The arrays of a .npy or .npz file, matched to a graph's inputs and cut into one piece for each call.
class InputArrays {
 public:
  /// Whether an input whose first dimension is dynamic takes all rows of its array in one call.
  enum class DynamicBatch : std::uint8_t { AllRows, OneRow };

  /// Throws UsageError if an input has no array, or the shapes or the numbers of samples do not fit.
  InputArrays(const std::string& path, Graph graph, DynamicBatch batch, std::span<const Tensor> fed_back = {});

  std::size_t size() const { return size_; }
  /// One value for each input, in its type.
  std::vector<Array> operator[](std::size_t index) const;
  /// Throws UsageError if a sample holds NaN or +infinity. (-infinity is a usual attention mask.)
  std::vector<Array> checked(std::size_t index) const;
  /// Whether samples lie along an axis of their own, rather than along the inputs' batch axis.
  bool has_sample_axis() const;
  std::optional<std::vector<std::int64_t>> labels() const;

  /// How an array divides into the values of one input.
  struct Division {
    std::int64_t samples = 1;
    Shape sample_shape;
  };

 private:
  struct Input {
    StoredArray array;
    TensorType type;
    std::string description;
    Division division;

    Array stored_sample(std::size_t index) const;
    Array converted(const Array& value) const;
  };

  std::vector<Array> with_states(std::vector<Array> values) const;

  std::vector<Input> inputs_;
  /// One for each graph input; none for those in `inputs_`.
  std::vector<Array> states_;
  std::optional<StoredArray> labels_;
  std::size_t size_ = 1;
};

}  // namespace tflpipe::data
