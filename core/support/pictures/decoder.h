#pragma once

// The one entry of libtflpipe_pictures.so.

#include <span>
#include <string>
#include <string_view>

#include "fit.h"

namespace tflpipe::pictures {

struct Request {
  std::string_view file;
  /// GraphicsMagick's name for the format. It is never left to guess, as it knows many that are no pictures.
  std::string_view format;
  int height = 0;
  int width = 0;
  /// A letter for each channel, such as `BGR`; `I` is grey.
  std::string channels;
  Fit fit;
  /// Takes the rows of the picture, upright and fitted to that size, with each pixel's channels together.
  std::span<unsigned char> pixels;
};

/// Returns false, with the `reason`, for a file that is not one whole picture. Thread-safe.
extern "C" [[gnu::visibility("default")]] bool tflpipe_decode_picture(const Request& request, std::string& reason);

}  // namespace tflpipe::pictures
