#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/pictures/decoder.h"
#include "verify/data/picture_layout.h"
#include "verify/data/preparation.h"
#include "verify/data/scaling.h"

namespace tflpipe::data {

/// Picture files, as values for one input.
class Pictures {
 public:
  /// Throws UsageError if the input does not take such a picture, or nothing says how to scale them.
  Pictures(const DataFiles& data, Tensor input, const PictureScaling& given, const Preparation& preparation);

  std::size_t size() const { return files_.size(); }
  static std::size_t file_of(std::size_t index) { return index; }
  /// Decodes a picture, and turns, resizes and scales it for the input.
  Array operator[](std::size_t index) const;

 private:
  /// As uint8, of shape [height, width, channels].
  Array pixels_of(const std::string& path) const;

  std::vector<std::string> files_;
  TensorType type_;
  PictureLayout layout_;
  std::string channels_;
  pictures::Fit fit_;
  std::optional<Scaling> scaling_;
  decltype(&pictures::tflpipe_decode_picture) decode_;
};

}  // namespace tflpipe::data
