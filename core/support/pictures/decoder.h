#pragma once

// The one entry of libtflpipe_pictures.so.

#include <span>
#include <string>
#include <string_view>

namespace tflpipe::pictures {

struct Request {
  std::string_view file;
  /// GraphicsMagick's name for the format. It is never left to guess, as it knows many that are no pictures.
  std::string_view format;
  int height = 0;
  int width = 0;
  /// Grey, RGB or RGBA.
  int channels = 0;
  /// Takes the rows of the picture, upright and stretched to that size, with each pixel's channels together.
  std::span<unsigned char> pixels;
};

/// Returns false, with the `reason`, for a file that is not one whole picture. Thread-safe.
extern "C" [[gnu::visibility("default")]] bool tflpipe_decode_picture(const Request& request, std::string& reason);

}  // namespace tflpipe::pictures
