#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tflpipe/model.h"
#include "verify/data/array_file.h"
#include "verify/data/scaling.h"

namespace tflpipe::data {

/// The classes of `count` samples, from numbers or one-hot rows; nothing if the array holds neither.
std::optional<std::vector<std::int64_t>> classes_in(const StoredArray& labels, std::size_t count);

/// Sets of arrays, one after another, matched to a graph's inputs and cut into one piece for each call.
class InputArrays {
 public:
  /// Whether an input whose first dimension is dynamic takes all rows of its array in one call.
  enum class DynamicBatch : std::uint8_t { AllRows, OneRow };

  /// Without `scaling`, not even an empty one, all values are taken as they are. Throws UsageError if an input that is
  /// not fed back has no array, an array has no input, or the shapes or the numbers of samples do not fit.
  InputArrays(std::span<const ArraySet> sets, Graph graph, DynamicBatch batch,
              const std::optional<PictureScaling>& scaling, std::span<const Tensor> fed_back);

  std::size_t size() const { return size_; }
  /// One value for each input, in its type; absent for one that has no array. If it `must_be_finite`, throws
  /// UsageError for NaN or +infinity. (-infinity is a usual attention mask.)
  std::vector<Array> read(std::size_t index, bool must_be_finite) const;
  /// The place of a sample's set.
  std::size_t file_of(std::size_t index) const;
  /// Whether samples lie along an axis of their own, rather than along the inputs' batch axis.
  bool has_sample_axis() const;
  /// If each set has them.
  std::optional<std::vector<std::int64_t>> labels() const;

  /// How an array divides into the values of one input.
  struct Division {
    std::int64_t samples = 1;
    Shape sample_shape;
  };

 private:
  struct Part {
    StoredArray array;
    Division division;
    /// How many of the input's samples come before it.
    std::size_t first = 0;

    Array sample(std::size_t index) const;
  };

  struct Input {
    /// Among the graph's inputs.
    std::size_t place = 0;
    TensorType type;
    std::string description;
    std::vector<Part> parts{};
    std::size_t size = 0;
    std::optional<Scaling> scaling{};

    void add(const StoredArray& array, DynamicBatch batch);
    Array converted(const Array& value, const StoredArray& array) const;
  };

  void add(const ArraySet& set, Graph graph, DynamicBatch batch, std::span<const Tensor> fed_back);
  void choose_scalings(Graph graph, const PictureScaling& given, std::span<const Tensor> fed_back);

  /// Those that have arrays.
  std::vector<Input> inputs_;
  std::size_t input_count_ = 0;
  std::vector<std::int64_t> labels_;
  /// For each set, how many samples there are with its own.
  std::vector<std::size_t> set_ends_;
  std::size_t size_ = 1;
};

}  // namespace tflpipe::data
