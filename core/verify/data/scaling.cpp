#include "verify/data/scaling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "format/metadata/normalization.h"
#include "verify/data/picture_layout.h"

namespace tflpipe::data {
namespace {

using Choice = UnknownScaling::Choice;

constexpr double white = 255;
constexpr Choice as_they_are{"0", "1", "the values as they are"};

std::vector<Choice> usual_choices(Tensor input, DType stored) {
  const auto layout = picture_layout(input.shape());
  if (stored == DType::Int16) return {{"0", "32768", "16-bit sound, from -1 to 1"}, as_they_are};
  if (stored != DType::UInt8 && !layout) return {as_they_are};
  if (input.dtype() == DType::Int8 && !input.type().is_quantized()) return {{"128", "1", "from -128 to 127"}};
  std::vector<Choice> choices{{"0", "255", "from 0 to 1"}, {"127.5", "127.5", "from -1 to 1"}};
  if (layout && layout->channels == 3) {
    choices.push_back({"123.675,116.28,103.53", "58.395,57.12,57.375", "ImageNet's, as in PyTorch"});
  }
  choices.push_back(as_they_are);
  return choices;
}

std::string question(const std::string& problem, const std::vector<Choice>& choices, bool as_flags) {
  std::string text = problem + ". Give the mean and std that the model was trained with; it gets (x - mean) / std:";
  for (const auto& [mean, std, result] : choices) {
    if (as_flags) text += fmt::format("\n  --mean {} --std {}", mean, std);
    else if (mean.find(',') == std::string_view::npos) text += fmt::format("\n  --set mean={} --set std={}", mean, std);
    else text += fmt::format("\n  --set 'mean=[{}]' --set 'std=[{}]'", mean, std);
    text += fmt::format("   # {}", result);
  }
  if (as_flags) return text;
  return text +
         "\nWhere a pipeline has no such params, they are verify.mean and verify.std, or quantize.mean and "
         "quantize.std.";
}

/// Whether the input's stored integers are its values, and can be pixels. No scaling is meant for such an input.
bool takes_raw_values(const TensorType& type) {
  if (!type.is_quantized()) return is_integer(type.dtype) && type.dtype != DType::Int8;
  return type.dtype == DType::UInt8 && type.quantization.scale() == 1 && type.quantization.zero_point() == 0;
}

bool is_number(DType dtype) { return is_float(dtype) || is_integer(dtype); }

bool takes_real_values(Tensor input) { return is_number(input.dtype()) && !takes_raw_values(input.type()); }

/// The least and the greatest real value of a quantised type.
std::pair<double, double> real_range(const TensorType& type) {
  const auto real = [&](std::int64_t stored) {
    return static_cast<double>(stored - type.quantization.zero_point()) * type.quantization.scale();
  };
  return {real(range_of(type.dtype).min), real(range_of(type.dtype).max)};
}

Scaling given_scaling(Tensor input, const PictureScaling& given, bool of_pixels) {
  Scaling scaling(input, given.mean.empty() ? std::vector{0.0} : given.mean,
                  given.std.empty() ? std::vector{of_pixels ? white : 1.0} : given.std);
  if (!of_pixels || !input.type().is_quantized()) return scaling;
  const auto [low, high] = real_range(input.type());
  const double held = std::min(high, scaling.highest()) - std::max(low, scaling.lowest());
  if (held < (scaling.highest() - scaling.lowest()) / 4) {
    throw UsageError(
        fmt::format("mean and std take pixels to between {:.4g} and {:.4g}, but {} holds only {:.4g} to {:.4g}",
                    scaling.lowest(), scaling.highest(), describe(input), low, high));
  }
  return scaling;
}

std::optional<Scaling> scaling_in_metadata(Tensor input) {
  const auto stated = metadata::input_normalization(input);
  if (!stated) return std::nullopt;
  try {
    return Scaling(input, stated->mean, stated->std);
  } catch (const UsageError&) {
    return std::nullopt;  // It is for another number of channels.
  }
}

/// Calibration on pictures gives an input the range of its scaling, so a usual range tells which that was.
std::optional<Scaling> scaling_in_range(Tensor input) {
  if (!input.type().is_quantized()) return std::nullopt;
  std::vector<Scaling> usual{{input, {0}, {white}}, {input, {127.5}, {127.5}}, {input, {0}, {1}}, {input, {128}, {1}}};
  if (const auto layout = picture_layout(input.shape()); layout && layout->channels == 3) {
    usual.push_back({input, {123.675, 116.28, 103.53}, {58.395, 57.12, 57.375}});
  }
  const auto [low, high] = real_range(input.type());
  for (const Scaling& scaling : usual) {
    const double slack = (high - low) / 100;
    if (std::abs(scaling.lowest() - low) < slack && std::abs(scaling.highest() - high) < slack) return scaling;
  }
  return std::nullopt;
}

/// How an app scales pixels for the input, as far as the model says.
std::optional<Scaling> own_scaling(Tensor input) {
  const TensorType& type = input.type();
  if (takes_raw_values(type)) return Scaling(input, {0}, {1});
  if (type.dtype == DType::UInt8) {
    return Scaling(input, {static_cast<double>(type.quantization.zero_point())}, {1.0 / type.quantization.scale()});
  }
  const auto stated = scaling_in_metadata(input);
  return stated ? stated : scaling_in_range(input);
}

}  // namespace

Scaling::Scaling(Tensor input, std::vector<double> mean, std::vector<double> std)
    : mean_(std::move(mean)), std_(std::move(std)) {
  const Shape& shape = input.shape();
  const auto layout = picture_layout(shape);
  if (layout && layout->channels_first) channel_axis_ = -3;
  const bool has_channels = shape.has_rank() && shape.rank() > 0 && !shape.dim(channel_axis_).dynamic;
  const std::size_t channels = has_channels ? shape[channel_axis_] : 1;
  const std::size_t count = std::max(mean_.size(), std_.size());
  for (std::vector<double>* values : {&mean_, &std_}) {
    if (values->size() != 1 && values->size() != channels) {
      throw UsageError(fmt::format("mean and std need one value, or one for each of the {} channels of {}", channels,
                                   describe(input)));
    }
    if (!std::ranges::all_of(*values, [](double value) { return std::isfinite(value); })) {
      throw UsageError("mean and std must be finite");
    }
    values->resize(count, double{values->front()});
  }
  if (std::ranges::count(std_, 0.0) > 0) throw UsageError("std must not be 0");
}

double Scaling::real(double raw, std::size_t channel) const {
  return (raw - mean_[channel % mean_.size()]) / std_[channel % std_.size()];
}

template <class Function>
Array Scaling::mapped(const Array& values, Function function) const {
  const std::size_t run = channel_axis_ == -1 ? 1 : values.shape()[-1] * values.shape()[-2];
  std::vector<float> numbers = values.to_floats();
  for (std::size_t start = 0, channel = 0; start < numbers.size(); start += run) {
    for (float& number : std::span(numbers).subspan(start, run)) number = static_cast<float>(function(number, channel));
    if (++channel == mean_.size()) channel = 0;
  }
  return Array::from_floats(DType::Float32, values.shape(), numbers);
}

Array Scaling::to_real(const Array& raw) const {
  return mapped(raw, [&](double value, std::size_t channel) { return (value - mean_[channel]) / std_[channel]; });
}

Array Scaling::to_raw(const Array& real) const {
  return mapped(real, [&](double value, std::size_t channel) { return (value * std_[channel]) + mean_[channel]; });
}

double Scaling::lowest() const {
  double least = real(0, 0);
  for (std::size_t channel = 0; channel < mean_.size(); ++channel)
    least = std::min({least, real(0, channel), real(white, channel)});
  return least;
}

double Scaling::highest() const {
  double most = real(0, 0);
  for (std::size_t channel = 0; channel < mean_.size(); ++channel)
    most = std::max({most, real(0, channel), real(white, channel)});
  return most;
}

bool Scaling::is_close_to(const Scaling& other) const {
  for (std::size_t channel = 0; channel < std::max(mean_.size(), other.mean_.size()); ++channel) {
    const double step = std::abs(real(1, channel) - real(0, channel));
    for (const double pixel : {0.0, white}) {
      if (std::abs(real(pixel, channel) - other.real(pixel, channel)) > 1.001 * step) return false;
    }
  }
  return true;
}

UnknownScaling::UnknownScaling(std::string problem, std::vector<Choice> choices)
    : UsageError(question(problem, choices, false)), problem_(std::move(problem)), choices_(std::move(choices)) {}

UsageError UnknownScaling::with_flags() const { return UsageError(question(problem_, choices_, true)); }

Array encoded(const Array& real, const TensorType& type) {
  if (type.is_quantized()) return quantize(real, type.dtype, type.quantization);
  return real.dtype() == type.dtype ? real : Array::from_floats(type.dtype, real.shape(), real.view<float>());
}

std::vector<PictureScaling> share_out(const PictureScaling& given, std::span<const Tensor> inputs) {
  std::vector<PictureScaling> shares(inputs.size());
  if (!is_given(given)) return shares;
  const auto is_picture = [](Tensor input) {
    // [1,T,F] could be a grey picture, but is more often a sequence.
    return picture_layout(input.shape()) && (input.shape().rank() == 4 || input.shape()[0] > 1) &&
           (takes_real_values(input) || input.dtype() == DType::UInt8);
  };
  std::vector<Tensor> scaled;
  std::ranges::copy_if(inputs, std::back_inserter(scaled), takes_real_values);
  const auto are_alike = [&] {
    return std::ranges::all_of(scaled, [&](Tensor input) { return input.shape() == scaled[0].shape(); });
  };
  // A picture input that takes raw pixels has the scaling inside the model.
  if (std::ranges::any_of(inputs, is_picture)) {
    std::erase_if(scaled, std::not_fn(is_picture));
  } else if (scaled.empty() && std::ranges::count(inputs, DType::UInt8, &Tensor::dtype) == 0) {
    throw UsageError("mean and std are given, but no input of the model takes real values");
  }
  if (!are_alike()) {
    const Tensor other =
        *std::ranges::find_if(scaled, [&](Tensor input) { return input.shape() != scaled[0].shape(); });
    throw UsageError(fmt::format("mean and std could be meant for {} or for {}; leave them out, and save scaled floats",
                                 describe(scaled[0]), describe(other)));
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (std::ranges::count(scaled, inputs[index]) > 0) shares[index] = given;
  }
  return shares;
}

std::optional<Scaling> scaling_for(Tensor input, DType stored, const PictureScaling& given, const std::string& what) {
  if (!takes_real_values(input) || !(is_number(stored) || stored == DType::Bool)) return std::nullopt;
  if (is_given(given)) return given_scaling(input, given, stored == DType::UInt8);
  // Pixels apart, integers for an integer input are its stored values.
  const bool is_raw = is_float(input.dtype()) ? is_integer(stored) : stored == DType::UInt8 && input.dtype() != stored;
  if (!is_raw) return std::nullopt;
  if (auto scaling = own_scaling(input)) return scaling;
  throw UnknownScaling(fmt::format("nothing says how to scale {} for {}", what, describe(input)),
                       usual_choices(input, stored));
}

void refuse_unscaled_pixels(Tensor input, const Array& sample, const std::string& what) {
  if (!is_float(sample.dtype()) || !picture_layout(input.shape()) || !takes_real_values(input)) return;
  const std::vector<float> values = sample.to_floats();
  const auto is_pixel = [](float value) { return value >= 0 && value <= white && value == std::trunc(value); };
  const bool is_bright = std::ranges::any_of(values, [](float value) { return value > 16; });
  if (!is_bright || !std::ranges::all_of(values, is_pixel)) return;
  const auto stated = scaling_in_metadata(input);
  if (!stated || std::ranges::max(values) <= stated->highest()) return;
  throw UnknownScaling(
      fmt::format("{} looks like raw pixels, but the model's metadata says that {} takes {:.4g} to {:.4g}", what,
                  describe(input), stated->lowest(), stated->highest()),
      usual_choices(input, DType::UInt8));
}

std::optional<std::pair<Scaling, Scaling>> differing_scalings(Tensor first, Tensor second,
                                                              const PictureScaling& given) try {
  if (!is_number(first.dtype()) || !is_number(second.dtype()) || first.shape() != second.shape()) return std::nullopt;
  const bool of_pixels = picture_layout(first.shape()).has_value();
  if (is_given(given) && !takes_real_values(first) && takes_real_values(second)) {
    return std::pair(Scaling(first, {0}, {1}), given_scaling(second, given, of_pixels));
  }
  const auto stated = metadata::input_normalization(first);
  const auto other_stated = metadata::input_normalization(second);
  const bool says_otherwise = takes_raw_values(second.type()) || (other_stated && other_stated != stated);
  if (is_given(given) ? !says_otherwise : !stated && !other_stated) return std::nullopt;

  const auto own =
      is_given(given) && takes_real_values(first) ? given_scaling(first, given, of_pixels) : own_scaling(first);
  const auto other = own_scaling(second);
  if (!own || !other || own->is_close_to(*other)) return std::nullopt;
  return std::pair(*own, *other);
} catch (const ModelError&) {
  return std::nullopt;  // Damaged metadata says nothing.
}

}  // namespace tflpipe::data
