#pragma once

// How a user's raw values, such as pixels, become an input's real ones.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/error.h"
#include "tflpipe/samples.h"

namespace tflpipe::data {

/// `(x - mean) / std` for one input.
class Scaling {
 public:
  /// Throws UsageError unless each list has one finite value, or one a channel, and no `std` is 0.
  Scaling(Tensor input, std::vector<double> mean, std::vector<double> std);

  /// Both give float32.
  Array to_real(const Array& raw) const;
  Array to_raw(const Array& real) const;

  /// What pixels from 0 to 255 become.
  double lowest() const;
  double highest() const;
  /// Whether every pixel becomes the same under both, to within the step from one pixel value to the next.
  bool is_close_to(const Scaling& other) const;

 private:
  double real(double raw, std::size_t channel) const;
  template <class Function>
  Array mapped(const Array& values, Function function) const;

  /// Equally long.
  std::vector<double> mean_;
  std::vector<double> std_;
  /// Counted from the end.
  int channel_axis_ = -1;
};

/// Nothing says how to scale the data. The message asks, with the usual choices as a pipeline takes them.
class UnknownScaling : public UsageError {
 public:
  struct Choice {
    std::string_view mean;
    std::string_view std;
    std::string_view result;
  };
  UnknownScaling(std::string problem, std::vector<Choice> choices);
  /// The same for a command that has `--mean` and `--std`.
  UsageError with_flags() const;

 private:
  std::string problem_;
  std::vector<Choice> choices_;
};

/// Float32 real values in an input's type.
Array encoded(const Array& real, const TensorType& type);

inline bool is_given(const PictureScaling& scaling) { return !scaling.mean.empty() || !scaling.std.empty(); }

/// The user's `mean` and `std` for each of the inputs that data feeds. They are for the inputs that take real values;
/// where those differ in shape, for the pictures among them. Throws UsageError if that leaves none, or several kinds.
std::vector<PictureScaling> share_out(const PictureScaling& given, std::span<const Tensor> inputs);

/// The scaling of data of type `stored` for an input: the user's, or else what the model says. Nothing if the values
/// are the input's as they are. Throws UnknownScaling, which names the data as `what`.
std::optional<Scaling> scaling_for(Tensor input, DType stored, const PictureScaling& given, const std::string& what);

/// Throws UnknownScaling for floats that are raw pixels, if the model's metadata says that it takes them scaled.
void refuse_unscaled_pixels(Tensor input, const Array& sample, const std::string& what);

/// The scalings of two models' inputs, if their metadata or the user says that they take the same raw values
/// differently. `given` is for both, except one that takes raw pixels, or a second with metadata of its own.
std::optional<std::pair<Scaling, Scaling>> differing_scalings(Tensor first, Tensor second, const PictureScaling& given);

}  // namespace tflpipe::data
