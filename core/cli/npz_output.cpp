#include "cli/npz_output.h"

#include <fmt/core.h>

#include "cli/signals.h"
#include "support/files/name_lock.h"
#include "support/files/stem.h"
#include "tflpipe/error.h"

namespace tflpipe::cli {

NpzOutput::NpzOutput(std::string_view flag, std::string path, const InputFiles& inputs) : path_(std::move(path)) {
  inputs.refuse_to_overwrite(path_);
  if (files::has_model_extension(path_))
    throw UsageError(fmt::format("{} names the .npz file to write, not a model", flag));
}

void NpzOutput::write(const std::vector<NamedArray>& arrays) const {
  const Bytes file = write_npz(arrays);
  handle_signals();
  const Publishing publishing;
  files::replace_file(path_, file.span());
}

}  // namespace tflpipe::cli
