#pragma once

// The cells of a CSV file, as spreadsheets and scripts write them.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tflpipe::data {

struct CsvRow {
  /// From 1, with empty rows counted, as a spreadsheet shows it.
  std::size_t number = 1;
  std::vector<std::string> cells;
};

class CsvRows {
 public:
  /// Cells are parted by tabs, semicolons, commas, bars or spaces, whichever of these comes first in the last row.
  explicit CsvRows(std::string path);

  char separator() const { return separator_; }
  /// Visits each row that is not empty. Throws UsageError for a quote that is not closed.
  void for_each(const std::function<void(const CsvRow&)>& visit) const;

 private:
  std::string path_;
  std::string text_;
  char separator_;
};

/// With `decimal_mark`, and perhaps the other mark between thousands. `true` is 1 and `false` 0.
std::optional<double> number_in_cell(std::string_view cell, char decimal_mark);

}  // namespace tflpipe::data
