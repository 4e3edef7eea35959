#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "verify/data/preparation.h"
#include "verify/data/scaling.h"
#include "verify/data/seekable_file.h"

namespace tflpipe::data {

/// Sound files, cut into frames for one input. They are decoded once, into a temporary file.
class Recordings {
 public:
  /// Throws UsageError if the input does not take a waveform, a file cannot be read, or nothing says what rate it
  /// takes.
  Recordings(const DataFiles& data, Tensor input, const PictureScaling& given, const Preparation& preparation);

  std::size_t size() const { return size_; }
  Array operator[](std::size_t index) const;
  /// The place among the files of a frame's own.
  std::size_t file_of(std::size_t index) const;

 private:
  struct Part {
    /// How many frames come before its first.
    std::size_t first = 0;
    std::uint64_t offset = 0;
    std::int64_t frame_length = 0;
    std::int64_t hop = 0;
  };

  TensorType type_;
  int time_axis_;
  std::optional<Scaling> scaling_;
  std::unique_ptr<SeekableFile> values_ = std::make_unique<SeekableFile>();
  std::vector<Part> parts_;
  std::size_t size_ = 0;
};

}  // namespace tflpipe::data
