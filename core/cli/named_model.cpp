#include "cli/named_model.h"

#include "pipeline/malformed.h"
#include "pipeline/model_file.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe::cli {

NamedModel::NamedModel(std::string path, const PassLibrary& library, Malformed malformed) : path(std::move(path)) {
  try {
    file = read_model_file(this->path);
    model = read_tflite(file);
    library.define_operators(model);
    if (malformed == Malformed::Refuse) refuse_malformed_operators(model);
  } catch (const ModelError& error) {
    throw ModelError(printable(this->path) + ": " + error.what());
  }
}

}  // namespace tflpipe::cli
