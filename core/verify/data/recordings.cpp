#include "verify/data/recordings.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/sound/decoder.h"
#include "verify/data/decoder_module.h"
#include "verify/data/model_statements.h"

namespace tflpipe::data {
namespace {

constexpr float pcm_full_scale = 32768;
/// People record at more than this, so files at this rate or less were made for the model.
constexpr int highest_prepared_rate = 16000;

/// The one axis that is longer than 1, or else the last dynamic one.
int time_axis_of(Tensor input) {
  const Shape& shape = input.shape();
  std::vector<int> long_axes;
  std::optional<int> dynamic_axis;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1) long_axes.push_back(axis);
    if (shape.dim(axis).dynamic) dynamic_axis = axis;
  }
  const bool holds_sound = is_float(input.dtype()) || input.type().is_quantized() || input.dtype() == DType::Int16 ||
                           input.dtype() == DType::Int32;
  // In [1,?,80] it is the time that varies, and 80 counts features.
  const bool is_row = long_axes.size() == 1 && (dynamic_axis.value_or(0) == 0 || dynamic_axis == long_axes[0]);
  if (holds_sound && is_row) return long_axes[0];
  if (holds_sound && long_axes.empty() && dynamic_axis) return *dynamic_axis;
  throw UsageError(
      fmt::format("{} is {}, which is not one channel of sound; if it takes features, such as a "
                  "spectrogram, give those as arrays",
                  describe(input), to_string(input.type())));
}

/// 0 if each file is one frame.
std::int64_t frame_length_of(Tensor input, Dim time, const Preparation& preparation) {
  if (preparation.frame != 0 && !time.dynamic && preparation.frame != time.size) {
    throw UsageError(fmt::format("prepare: 'frame' is {}, but {} takes exactly {} values", preparation.frame,
                                 describe(input), time.size));
  }
  if (preparation.frame != 0) return preparation.frame;
  if (time.size > 1) return time.size;
  if (preparation.hop != 0)
    throw UsageError(fmt::format("prepare: 'hop' needs 'frame', as {} takes any length", describe(input)));
  return 0;
}

}  // namespace

Recordings::Recordings(const DataFiles& data, Tensor input, const PictureScaling& given, const Preparation& preparation)
    : type_(input.type()),
      time_axis_(time_axis_of(input)),
      scaling_(scaling_for(input, DType::Float32, given, "the sound in " + printable(data.path))) {
  const bool is_pcm = preparation.is_pcm || (is_integer(type_.dtype) && !type_.is_quantized());
  if (!is_pcm && !given.std.empty() && given.std[0] >= pcm_full_scale - 1)
    throw UsageError("sound is already read from -1 to 1; leave out mean and std, or add 'pcm' to prepare");
  const std::int64_t frame_length = frame_length_of(input, type_.shape.dim(time_axis_), preparation);
  const int rate = preparation.rate != 0 ? preparation.rate : stated_sample_rate(input);
  const auto decode = load_decoder<decltype(sound::tflpipe_decode_sound)>("sound", "tflpipe_decode_sound");

  int first_rate = 0;
  for (const std::string& path : data.files) {
    sound::Recording recording;
    if (std::string reason; !decode(open_data_file(path).number(), rate, recording, reason))
      throw UsageError(fmt::format("cannot read the sound {}: {}", printable(path), printable(reason)));
    if (first_rate == 0) first_rate = recording.own_rate;
    if (rate == 0 && (recording.own_rate != first_rate || first_rate > highest_prepared_rate)) {
      throw UsageError(
          fmt::format("{} has {} values a second{}, and nothing says how many the model takes; add that to prepare, "
                      "such as rate=16000",
                      printable(path), recording.own_rate,
                      recording.own_rate == first_rate ? "" : fmt::format(", but those before it {}", first_rate)));
    }
    std::vector<float>& values = recording.values;
    if (is_pcm) std::ranges::for_each(values, [](float& value) { value *= pcm_full_scale; });
    const std::int64_t length = frame_length != 0 ? frame_length : std::ssize(values);
    const std::int64_t hop = preparation.hop != 0 ? preparation.hop : length;
    values.resize(std::max(std::ssize(values), length));
    parts_.push_back({size_, values_->size(), length, hop});
    size_ += ((values.size() - length) / hop) + 1;
    values_->append({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }
}

std::size_t Recordings::file_of(std::size_t index) const {
  return std::ranges::upper_bound(parts_, index, {}, &Part::first) - parts_.begin() - 1;
}

Array Recordings::operator[](std::size_t index) const {
  const Part& part = parts_[file_of(index)];
  const std::uint64_t start = part.offset + ((index - part.first) * part.hop * sizeof(float));
  const Array frame(DType::Float32, type_.shape.fixed().with(time_axis_, part.frame_length),
                    Bytes::copy_of(values_->read(start, part.frame_length * sizeof(float))));
  return encoded(scaling_ ? scaling_->to_real(frame) : frame, type_);
}

}  // namespace tflpipe::data
