#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/batch.h"
#include "tflpipe/model.h"

namespace tflpipe::cli {

/// The files of `--dump`: `<name>.<step>.<pass>.tfltext` in a folder.
class Dump {
 public:
  Dump(const std::string& folder, const Job& job, const InputFiles& inputs)
      : base_(folder + '/' + job.name), inputs_(inputs) {}

  /// An earlier run's steps would read as this one's.
  void remove_earlier_steps(const std::vector<std::string>& passes) const;
  void operator()(int step, std::string_view pass, const Model& model) const;

 private:
  std::string base_;
  const InputFiles& inputs_;
};

}  // namespace tflpipe::cli
