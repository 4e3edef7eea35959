#include "verify/data/csv_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "tflpipe/error.h"
#include "verify/data/raw_samples.h"

namespace tflpipe::data {
namespace {

bool is_number(const std::string& cell) { return number_in_cell(cell, '.') || number_in_cell(cell, ','); }

/// A spreadsheet's errors, such as `#N/A`, also start so, but stand beside numbers.
bool is_comment(const CsvRow& row) {
  const std::string& first = row.cells[0];
  return first == "#" || first.starts_with("# ") ||
         (first.starts_with('#') && std::ranges::none_of(row.cells, is_number));
}

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, boost::to_lower_copy(name)) > 0;
}

bool names_label(const std::string& name) { return is_among(name, {"label", "labels", "class", "target", "category"}); }

bool names_counter(const std::string& name) {
  return is_among(name, {"", "unnamed: 0", "id", "index", "time", "timestamp"});
}

/// pandas heads columns that have no names 0, 1, 2, ...
bool counts_columns(const CsvRow& row) {
  std::size_t next = 0;
  for (const std::string& cell : row.cells) {
    if (!is_number(cell)) continue;
    if (cell != std::to_string(next)) return false;
    ++next;
  }
  return next > 1;
}

/// Whether the first row that holds numbers is a header all the same.
bool is_header(const CsvRow& row, const CsvRow& next, const std::string& path) {
  if (std::ranges::any_of(row.cells, names_label)) return true;
  if (!counts_columns(row)) return false;
  const auto is_whole = [](const std::string& cell) { return cell.find_first_of(".,") == std::string::npos; };
  if (!std::ranges::equal(row.cells, next.cells, {}, is_number, is_number) ||
      !std::ranges::all_of(next.cells, is_whole))
    return true;
  throw UsageError(
      fmt::format("row {} of {} counts 0, 1, ..., so it may be a header; add header={} to prepare if it "
                  "is, and header={} if not",
                  row.number, printable(path), row.number, row.number - 1));
}

void find_header(CsvLayout& layout, const CsvRows& rows, const std::string& path, std::optional<int> header_rows) {
  constexpr std::size_t rows_to_see = 64;
  std::vector<CsvRow> top;
  rows.for_each([&](const CsvRow& row) {
    if (top.size() < header_rows.value_or(0) + rows_to_see) top.push_back(row);
  });
  std::size_t width = 0;
  for (const CsvRow& row : top) {
    if (!is_comment(row) && std::ranges::any_of(row.cells, is_number)) width = row.cells.size();
  }
  auto first = std::ranges::find_if(top, [&](const CsvRow& row) {
    if (header_rows) return std::cmp_greater(row.number, *header_rows);
    const bool is_title = row.cells.size() < width && !is_number(row.cells[0]);
    return !is_comment(row) && !is_title && std::ranges::any_of(row.cells, is_number);
  });
  if (first == top.end()) throw UsageError(fmt::format("{} holds no rows of numbers", printable(path)));
  const bool has_names = std::any_of(top.begin(), first, [&](const CsvRow& row) { return row.cells.size() >= width; });
  if (!header_rows && !has_names && first + 1 != top.end() && is_header(first[0], first[1], path)) ++first;
  layout.first_row = first->number;
  // A row of units may follow the names.
  for (const CsvRow& row : std::span(top.begin(), first)) {
    std::vector<std::string> names = row.cells;
    boost::trim_left_if(names[0], boost::is_any_of("# "));
    if (rows.separator() == ' ') std::erase(names, "");
    if (names.size() > layout.header.size() && names.size() >= first->cells.size()) layout.header = names;
  }
}

/// What the rows of data hold.
struct Survey {
  struct Column {
    bool has_number = false;
    bool has_text = false;
    /// Cells that are a number only with that decimal mark, and one that is another number with each.
    bool needs_point = false;
    bool needs_comma = false;
    std::string ambiguous;
  };
  std::vector<Column> columns;

  void add(const CsvRow& row) {
    columns.resize(std::max(columns.size(), row.cells.size()));
    for (std::size_t index = 0; index < row.cells.size(); ++index) {
      const std::string& cell = row.cells[index];
      const auto by_point = number_in_cell(cell, '.');
      const auto by_comma = cell.find_first_of(".,") == std::string::npos ? by_point : number_in_cell(cell, ',');
      Column& column = columns[index];
      if (by_point || by_comma) column.has_number = true;
      else if (!cell.empty()) column.has_text = true;
      if (by_point && !by_comma) column.needs_point = true;
      if (by_comma && !by_point) column.needs_comma = true;
      if (by_point && by_comma && column.ambiguous.empty() && (*by_point < *by_comma || *by_point > *by_comma))
        column.ambiguous = cell;
    }
  }
};

char decimal_mark_of(const Survey& survey, const CsvLayout& layout, char separator, const std::string& path) {
  std::string ambiguous;
  for (const std::size_t index : layout.values) {
    const Survey::Column& column = survey.columns[index];
    if (column.needs_point || column.needs_comma) return column.needs_point ? '.' : ',';
    if (ambiguous.empty()) ambiguous = column.ambiguous;
  }
  const char usual = separator == ';' ? ',' : '.';
  if (ambiguous.empty() || ambiguous.find(usual) != std::string::npos) return usual;
  throw UsageError(fmt::format("{} in {} can be read in two ways; add decimal=point or decimal=comma to prepare",
                               ambiguous, printable(path)));
}

std::size_t column_called(const std::string& name, const CsvLayout& layout, std::size_t count,
                          const std::string& path) {
  auto named = std::ranges::find(layout.header, name);
  if (named == layout.header.end())
    named = std::ranges::find_if(layout.header, [&](const std::string& own) { return boost::iequals(own, name); });
  if (named != layout.header.end()) return named - layout.header.begin();
  for (std::size_t column = 0; column < count; ++column) {
    if (name == std::to_string(column + 1)) return column;
  }
  throw UsageError(fmt::format("prepare: {} has no column '{}'; give a name in its header, or a number from 1 to {}{}",
                               printable(path), printable(name), count, did_you_mean(name, layout.header)));
}

/// How many rows of that many values make a sample; 0 if they make none.
std::size_t window_for(std::size_t values, Tensor input, bool has_hop) {
  const Shape shape = shape_of_samples(input, 1);
  const std::size_t whole = shape.element_count();
  if (values == 0 || whole % values != 0) return 0;
  // A flat input does not show how many values a row has; a hop says that it takes several rows.
  bool fits = has_hop && std::cmp_equal(shape[-1], whole);
  for (std::size_t trailing = 1, axis = shape.rank(); axis-- > 0 && !fits;) {
    trailing *= shape[static_cast<int>(axis)];
    fits = trailing == values;
  }
  // One column may be a signal.
  return fits || values == 1 ? whole / values : 0;
}

void choose_columns(CsvLayout& layout, const Survey& survey, const std::string& path, Tensor input,
                    const Preparation& preparation) {
  const std::size_t count = std::max(survey.columns.size(), layout.header.size());
  const auto is_named = [&](std::size_t column, auto test) {
    return column < layout.header.size() && test(layout.header[column]);
  };
  std::vector<std::size_t> skipped;
  skipped.reserve(preparation.skip.size());
  for (const std::string& name : preparation.skip) skipped.push_back(column_called(name, layout, count, path));
  if (!preparation.label.empty()) layout.label = column_called(preparation.label, layout, count, path);
  std::vector<std::size_t> texts;
  for (std::size_t column = 0; column < survey.columns.size(); ++column) {
    if (column == layout.label || std::ranges::count(skipped, column) > 0) continue;
    if (!layout.label && is_named(column, names_label)) layout.label = column;
    else if (survey.columns[column].has_number) layout.values.push_back(column);
    else if (survey.columns[column].has_text && !is_named(column, names_counter)) texts.push_back(column);
  }
  if (!layout.label && texts.size() == 1) layout.label = texts[0];

  const auto window = [&] { return window_for(layout.values.size(), input, preparation.hop != 0); };
  if (window() == 0 || preparation.hop != 0)
    std::erase_if(layout.values, [&](std::size_t column) { return is_named(column, names_counter); });
  layout.window = window();
  if (layout.window != 0) return;
  const std::string example = layout.values.empty() ? "1" : std::to_string(layout.values.back() + 1);
  throw UsageError(
      fmt::format("{} has {} columns of numbers, but {} takes {}. In prepare, name the column of classes, such as "
                  "label={}, and each that is no input, such as skip=1",
                  printable(path), layout.values.size(), describe(input), to_string(input.shape()), example));
}

}  // namespace

CsvLayout::CsvLayout(const CsvRows& rows, const std::string& path, Tensor input, const Preparation& preparation) {
  find_header(*this, rows, path, preparation.header_rows);
  Survey survey;
  rows.for_each([&](const CsvRow& row) {
    if (is_data(row)) survey.add(row);
  });
  choose_columns(*this, survey, path, input, preparation);
  decimal_mark = preparation.decimal_mark;
  if (decimal_mark == 0) decimal_mark = decimal_mark_of(survey, *this, rows.separator(), path);
}

bool CsvLayout::is_data(const CsvRow& row) const {
  return row.number >= first_row && !is_comment(row) && (row.cells != header || std::ranges::all_of(header, is_number));
}

std::string CsvLayout::column_name(std::size_t column) const {
  return fmt::format("column {}{}", column + 1, column < header.size() ? " ('" + printable(header[column]) + "')" : "");
}

}  // namespace tflpipe::data
