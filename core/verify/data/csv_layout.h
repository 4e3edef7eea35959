#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tflpipe/graph.h"
#include "verify/data/csv_rows.h"
#include "verify/data/preparation.h"

namespace tflpipe::data {

/// Where a table has the values for an input. Columns count from 0.
struct CsvLayout {
  /// Throws UsageError, with the word of `prepare` that would settle it, for a table that can be read in two ways.
  CsvLayout(const CsvRows& rows, const std::string& path, Tensor input, const Preparation& preparation);

  /// Not a title, the header, a copy of it, or a comment.
  bool is_data(const CsvRow& row) const;
  /// Such as `column 3 ('width')`.
  std::string column_name(std::size_t column) const;

  std::size_t first_row = 1;
  std::vector<std::string> header;
  std::vector<std::size_t> values;
  std::optional<std::size_t> label;
  char decimal_mark = '.';
  /// How many rows make a sample.
  std::size_t window = 1;
};

}  // namespace tflpipe::data
