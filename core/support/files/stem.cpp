#include "support/files/stem.h"

#include <strings.h>

#include <boost/algorithm/string/predicate.hpp>
#include <filesystem>

namespace tflpipe::files {

std::string stem_of(const std::string& model_path) {
  std::filesystem::path name = std::filesystem::path(model_path).filename();
  const auto ends_in = [&](const char* extension) { return ::strcasecmp(name.extension().c_str(), extension) == 0; };
  if (ends_in(".tflite")) return name.stem();
  name = name.stem();
  if (ends_in(".tar")) name = name.stem();
  return ends_in(".tflite") ? name.stem() : name;
}

bool has_model_extension(std::string_view name) { return boost::iends_with(name, ".tflite"); }

}  // namespace tflpipe::files
