#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

/// Seeded values for a tensor of any type: normal floats of deviation `spread`, the whole range of a quantised type,
/// and for other integers values that stay in range where the graph uses them as indices.
TFLPIPE_API Array seeded_value(Tensor tensor, const Shape& shape, std::uint64_t seed, float spread = 1);

/// Data becomes `(x - mean) / std`, with pixels from 0 to 255. Each list has one value, or one a channel, or is empty
/// if the user has not given it.
struct PictureScaling {
  std::vector<double> mean{};
  std::vector<double> std{};
  /// What else the app does to its data, in the words of the option `prepare`, such as `letterbox` and `bgr`.
  std::vector<std::string> prepare{};
};

/// A user's inputs for a graph, read as they are needed.
class TFLPIPE_API Samples {
 public:
  /// Opens a file or folder of arrays, pictures, sound, CSV or raw samples. Arrays are keyed `input_0`, ... or by
  /// tensor or signature name, and hold one sample or one a row. With no `scaling`, pixels are scaled as the model
  /// says, and floats are taken as they are. Throws UsageError that names the cause, also if nothing says how to scale
  /// pixels or other integers.
  Samples(const std::string& path, Graph graph, const PictureScaling& scaling = {});
  /// For a graph whose inputs `fed_back` the caller fills from its outputs. They need no data, are never scaled, and
  /// are a real 0 where the file has no array for them.
  Samples(const std::string& path, Graph graph, const PictureScaling& scaling, std::span<const Tensor> fed_back);

  std::size_t size() const;  ///< How many samples there are.
  /// One value for each graph input, in its type (real data is quantised for a quantised input). Thread-safe.
  std::vector<Array> operator[](std::size_t index) const;
  /// The class of each sample, if the data gives them.
  const std::optional<std::vector<std::int64_t>>& labels() const;

 private:
  struct Source;
  std::shared_ptr<const Source> source_;
};

/// An entry of a `.npz` file.
struct NamedArray {
  std::string name;
  Array array;
};
/// All arrays of a `.npz` file, or the one of a `.npy` file, whose name is empty. Throws UsageError.
TFLPIPE_API std::vector<NamedArray> read_arrays(const std::string& path);
/// The bytes of a `.npz` file. Types that NumPy lacks are widened.
TFLPIPE_API Bytes write_npz(std::span<const NamedArray> arrays);

}  // namespace tflpipe
