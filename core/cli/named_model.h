#pragma once

#include <string>

#include "pipeline/pass_library.h"
#include "tflpipe/model.h"

namespace tflpipe::cli {

/// A model that the user named, with the custom operators of the library's plugins. Its errors name the path.
struct NamedModel {
  enum class Malformed : std::uint8_t { Refuse, Allow };

  NamedModel(std::string path, const PassLibrary& library, Malformed malformed = Malformed::Refuse);

  std::string path;
  Bytes file;
  Model model;
};

}  // namespace tflpipe::cli
