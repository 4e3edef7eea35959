#pragma once

#include <string>
#include <vector>

#include "cli/input_files.h"
#include "tflpipe/samples.h"

namespace tflpipe::cli {

/// The `.npz` file that a flag names.
class NpzOutput {
 public:
  /// Throws UsageError, before any work is done, if the path is an input or a model.
  NpzOutput(std::string_view flag, std::string path, const InputFiles& inputs);

  void write(const std::vector<NamedArray>& arrays) const;

 private:
  std::string path_;
};

}  // namespace tflpipe::cli
