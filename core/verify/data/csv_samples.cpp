#include "verify/data/csv_samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tflpipe/error.h"
#include "verify/data/csv_layout.h"
#include "verify/data/picture_layout.h"
#include "verify/data/raw_samples.h"
#include "verify/data/seekable_file.h"

namespace tflpipe::data {
namespace {

void append_values(std::vector<double>& values, const CsvRow& row, const CsvLayout& layout, const std::string& path) {
  for (const std::size_t column : layout.values) {
    const std::string_view cell = column < row.cells.size() ? row.cells[column] : std::string_view();
    const auto number = number_in_cell(cell, layout.decimal_mark);
    if (!number || !(*number < HUGE_VAL)) {
      throw UsageError(fmt::format("row {} of {} has {} in {}, where a number is needed{}", row.number, printable(path),
                                   cell.empty() ? "nothing" : "'" + printable(cell) + "'", layout.column_name(column),
                                   row.number == layout.first_row && layout.header.empty()
                                       ? fmt::format("; if it is a header, add header={} to prepare", row.number)
                                       : ""));
    }
    values.push_back(*number);
  }
}

/// `1.0` and `1` are one class.
std::string class_name(const CsvRow& row, const CsvLayout& layout) {
  if (!layout.label || *layout.label >= row.cells.size()) return {};
  const std::string& cell = row.cells[*layout.label];
  const auto number = number_in_cell(cell, layout.decimal_mark);
  return number ? fmt::format("{}", *number) : cell;
}

/// Text has no type. Whole numbers stay exact for an input of plain integers, and are pixels if they can be.
DType type_for(const CsvRows& rows, const CsvLayout& layout, const std::string& path, Tensor input) {
  const bool takes_integers = is_integer(input.dtype()) && !input.type().is_quantized();
  const bool takes_picture = picture_layout(input.shape()) && input.shape().rank() == 4 && layout.window == 1;
  if (!takes_integers && !takes_picture) return DType::Float32;
  const double most = takes_integers ? 0x1p53 : 255;
  const double least = takes_integers ? -most : 0;
  bool are_whole = true;
  rows.for_each([&](const CsvRow& row) {
    std::vector<double> values;
    if (are_whole && layout.is_data(row)) append_values(values, row, layout, path);
    for (const double value : values) are_whole &= value == std::trunc(value) && value >= least && value <= most;
  });
  if (!are_whole) return DType::Float32;
  return takes_integers ? DType::Int64 : DType::UInt8;
}

Array as_array(const std::vector<double>& values, DType dtype) {
  const Shape shape{std::ssize(values)};
  if (is_float(dtype)) return Array::from_floats(dtype, shape, std::vector<float>(values.begin(), values.end()));
  return Array::from_ints(dtype, shape, std::vector<std::int64_t>(values.begin(), values.end()));
}

}  // namespace

CsvSamples read_csv_samples(const std::string& path, Tensor input, const Preparation& preparation,
                            std::shared_ptr<SeekableFile>& scratch) {
  const CsvRows rows(path);
  const CsvLayout layout(rows, path, input, preparation);
  const DType dtype = type_for(rows, layout, path, input);
  const std::size_t hop = preparation.hop != 0 ? preparation.hop : layout.window;
  if (!scratch) scratch = std::make_shared<SeekableFile>();
  const std::uint64_t start = scratch->size();

  std::vector<std::string> names;
  std::vector<double> window;
  std::string name;
  std::size_t rows_of_class = 0;
  rows.for_each([&](const CsvRow& row) {
    if (!layout.is_data(row)) return;
    // No sample of several rows spans two classes.
    if (const std::string before = std::exchange(name, class_name(row, layout)); before != name && layout.window > 1)
      rows_of_class = 0;
    append_values(window, row, layout, path);
    ++rows_of_class;
    if (rows_of_class < layout.window || (rows_of_class - layout.window) % hop != 0) return;
    window.erase(window.begin(), window.end() - static_cast<std::ptrdiff_t>(layout.window * layout.values.size()));
    scratch->append(as_array(window, dtype).bytes().text());
    names.push_back(name);
  });
  if (names.empty()) {
    throw UsageError(fmt::format("{} has {} columns of numbers, so a sample for {} takes {} rows{}, and it has fewer",
                                 printable(path), layout.values.size(), describe(input), layout.window,
                                 layout.label ? " of one class" : ""));
  }
  const StoredArray array(printable(path), scratch, start, dtype, shape_of_samples(input, std::ssize(names)));
  if (std::ranges::count(names, "") > 0) names.clear();
  std::vector<std::string> columns;
  for (const std::size_t column : layout.values) {
    if (column < layout.header.size()) columns.push_back(layout.header[column]);
  }
  return {array, names, columns};
}

}  // namespace tflpipe::data
