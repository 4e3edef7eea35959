#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tflpipe::view {

/// Columns of text for a terminal, under a title.
class Table {
 public:
  /// `alignment` has `<` or `>` for each column.
  Table(std::string title, std::string alignment) : title_(std::move(title)), alignment_(std::move(alignment)) {}

  /// The cells are made printable here.
  void add(std::vector<std::string> cells);
  /// Ends in an empty line. Nothing at all if there are no rows.
  std::string text() const;

 private:
  std::string title_;
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tflpipe::view
