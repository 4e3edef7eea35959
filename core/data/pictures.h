#pragma once

#include <string>
#include <vector>

#include "tflpipe/samples.h"

namespace tflpipe::data {

/// The PNG, JPEG and BMP files in and below a folder, in the order of their paths, as values for a graph's one input.
class PictureFolder {
 public:
  /// Throws UsageError if there are none, or the graph does not take a picture.
  PictureFolder(const std::string& folder, Graph graph, PictureScaling scaling, std::span<const Tensor> fed_back);

  std::size_t size() const { return files_.size(); }
  /// Decodes a picture, and resizes and scales it for the input.
  std::vector<Array> operator[](std::size_t index) const;

 private:
  Array picture(std::size_t index) const;
  /// Pixels in rows, with their channels together.
  std::vector<unsigned char> resized_pixels(const std::string& file) const;

  std::vector<std::string> files_;
  /// One for each graph input; none for the picture.
  std::vector<Array> states_;
  TensorType type_;
  PictureScaling scaling_;
  int height_ = 0;
  int width_ = 0;
  int channels_ = 1;
  bool channels_first_ = false;
};

}  // namespace tflpipe::data
