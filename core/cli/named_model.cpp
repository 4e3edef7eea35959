#include "cli/named_model.h"

#include "pipeline/model_file.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe::cli {

NamedModel::NamedModel(std::string path, const PassLibrary& library) : path(std::move(path)) {
  try {
    file = read_model_file(this->path);
    model = read_tflite(file);
  } catch (const ModelError& error) {
    throw ModelError(printable(this->path) + ": " + error.what());
  }
  library.define_operators(model);
}

}  // namespace tflpipe::cli
