#include "decoder.h"

#include <sndfile.h>
#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <stdexcept>

namespace tflpipe::sound {
namespace {

constexpr std::size_t max_values = std::size_t{1} << 28;
constexpr const char* too_long = "it is over the limit of 268 million values; cut it into several files";

/// The library shortens such a WAV file to what is there, and says so only in its log. A program that writes to a
/// pipe cannot know the length, and states about the greatest.
bool states_more_than_it_holds(SNDFILE* file) {
  constexpr long long unknown_length = 0x7FFF0000;
  std::string log(std::size_t{1} << 14, '\0');
  sf_command(file, SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size()));
  const std::string_view mark = "\ndata : ";
  const std::size_t at = log.find(mark);
  if (at == std::string::npos) return false;
  char* rest = nullptr;
  const long long stated = std::strtoll(&log[at + mark.size()], &rest, 10);
  return stated < unknown_length && std::string_view(rest).starts_with(" (should be");
}

Recording mixed_down(int descriptor) {
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, decltype(&sf_close)> file(sf_open_fd(descriptor, SFM_READ, &info, SF_FALSE), sf_close);
  if (!file) throw std::runtime_error(std::string("it is damaged, or not what its name says: ") + sf_strerror(nullptr));

  constexpr sf_count_t block_frames = 4096;
  Recording recording{{}, info.samplerate};
  std::vector<float> block(block_frames * info.channels);
  for (sf_count_t got = 0; (got = sf_readf_float(file.get(), block.data(), block_frames)) > 0;) {
    if (recording.values.size() > max_values) throw std::runtime_error(too_long);
    for (auto frame = block.begin(); got > 0; --got, frame += info.channels)
      recording.values.push_back(std::reduce(frame, frame + info.channels) / static_cast<float>(info.channels));
  }
  if ((info.frames != SF_COUNT_MAX && std::ssize(recording.values) < info.frames) ||
      states_more_than_it_holds(file.get())) {
    throw std::runtime_error("it is cut short or damaged");
  }
  if (recording.values.empty()) throw std::runtime_error("it holds no sound");
  if (!std::ranges::all_of(recording.values, [](float value) { return std::isfinite(value); }))
    throw std::runtime_error("it holds NaN or an infinity");
  return recording;
}

std::vector<float> resampled(const Recording& recording, int rate) {
  const std::size_t count = ((recording.values.size() * rate) + recording.own_rate - 1) / recording.own_rate;
  if (count > max_values) throw std::runtime_error(too_long);
  std::vector<float> values(count);
  std::size_t made = 0;
  if (const soxr_error_t error =
          soxr_oneshot(recording.own_rate, rate, 1, recording.values.data(), recording.values.size(), nullptr,
                       values.data(), count, &made, nullptr, nullptr, nullptr)) {
    throw std::runtime_error(std::string("it cannot be resampled: ") + error);
  }
  return values;
}

}  // namespace

bool tflpipe_decode_sound(int descriptor, int rate, Recording& recording, std::string& reason) try {
  recording = mixed_down(descriptor);
  if (rate != 0 && rate != recording.own_rate) recording.values = resampled(recording, rate);
  return true;
} catch (const std::runtime_error& error) {
  reason = error.what();
  return false;
}

}  // namespace tflpipe::sound
