#include "view/table.h"

#include <algorithm>

#include "tflpipe/error.h"
#include "view/wording.h"

namespace tflpipe::view {

void Table::add(std::vector<std::string> cells) {
  cells.resize(alignment_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  if (rows_.empty()) return {};
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], length_of(row[column]));
  }
  std::string text = printable(title_) + '\n';
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string gap(widths[column] - length_of(row[column]), ' ');
      line += "  " + (alignment_[column] == '>' ? gap + row[column] : row[column] + gap);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text + '\n';
}

}  // namespace tflpipe::view
