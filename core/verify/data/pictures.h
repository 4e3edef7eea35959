#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/pictures/decoder.h"
#include "verify/data/picture_layout.h"
#include "verify/data/scaling.h"

namespace tflpipe::data {

/// The pictures in and below a folder, in the order of their paths, as values for one input.
class PictureFolder {
 public:
  /// Throws UsageError if there are none, the input does not take a picture, or nothing says how to scale them.
  PictureFolder(const std::string& folder, Tensor input, const PictureScaling& given);

  std::size_t size() const { return files_.size(); }
  /// Decodes a picture, and turns, resizes and scales it for the input.
  Array operator[](std::size_t index) const;

 private:
  /// As uint8, of shape [height, width, channels].
  Array pixels_of(const std::string& path) const;

  std::vector<std::string> files_;
  TensorType type_;
  PictureLayout layout_;
  std::optional<Scaling> scaling_;
  decltype(&pictures::tflpipe_decode_picture) decode_;
};

}  // namespace tflpipe::data
