#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tflpipe/graph.h"
#include "verify/data/array_file.h"
#include "verify/data/preparation.h"

namespace tflpipe::data {

struct CsvSamples {
  StoredArray array;
  /// One for each sample, or none.
  std::vector<std::string> class_names;
  /// The headings of the values, if it has any.
  std::vector<std::string> columns;
};

/// Writes a table's samples for an input to the end of `scratch`. Throws UsageError, which names the row and column.
CsvSamples read_csv_samples(const std::string& path, Tensor input, const Preparation& preparation,
                            std::shared_ptr<SeekableFile>& scratch);

}  // namespace tflpipe::data
