#include "verify/data/csv_rows.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <memory>

#include "tflpipe/error.h"
#include "verify/data/text_file.h"

namespace tflpipe::data {
namespace {

/// The last row is data, where the first may be a title.
char separator_of(std::string_view text) {
  std::string_view row;
  while (!text.empty() && (row.empty() || row.starts_with('#'))) {
    text = text.substr(0, text.find_last_not_of(" \t\n") + 1);
    row = text.substr(text.rfind('\n') + 1);
    text.remove_suffix(row.size());
  }
  std::string unquoted;
  for (bool is_quoted = false; const char letter : row) {
    if (letter == '"') is_quoted = !is_quoted;
    else if (!is_quoted) unquoted += letter;
  }
  // A comma may be a decimal mark beside the others. A tab after one is padding.
  if (unquoted.find(",\t") != std::string::npos) return ',';
  for (const char separator : {';', '\t', '|', ','}) {
    if (unquoted.find(separator) != std::string::npos) return separator;
  }
  return boost::trim_copy(unquoted).find(' ') == std::string::npos ? ',' : ' ';
}

/// What the library's callbacks fill. No exception may pass through them, so rows are visited afterwards.
struct Collected {
  CsvRow row;
  std::vector<CsvRow> finished;
};

void add_cell(void* bytes, std::size_t size, void* collected) {
  std::string cell = size == 0 ? std::string() : std::string(static_cast<const char*>(bytes), size);
  boost::trim_if(cell, [](char letter) { return letter == ' ' || letter == '\t'; });
  static_cast<Collected*>(collected)->row.cells.push_back(std::move(cell));
}

void end_row(int /*terminator*/, void* collected) {
  auto& [row, finished] = *static_cast<Collected*>(collected);
  finished.push_back(std::exchange(row, CsvRow{row.number + 1, {}}));
}

/// Whether the digits before the decimal mark are in threes, such as `12,345`.
bool is_grouped(std::string_view whole, char mark) {
  if (whole.starts_with('-')) whole.remove_prefix(1);
  if (whole.starts_with('0') || whole.size() % 4 == 0) return false;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    if ((whole.size() - at) % 4 == 0 ? whole[at] != mark : whole[at] < '0' || whole[at] > '9') return false;
  }
  return true;
}

}  // namespace

CsvRows::CsvRows(std::string path)
    : path_(std::move(path)), text_(read_text_file(path_)), separator_(separator_of(text_)) {}

void CsvRows::for_each(const std::function<void(const CsvRow&)>& visit) const {
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> release(&parser, csv_free);
  csv_set_delim(&parser, separator_);

  Collected collected;
  const auto visit_finished = [&] {
    for (CsvRow& row : collected.finished) {
      if (separator_ == ' ') std::erase(row.cells, "");
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) visit(row);
    }
    collected.finished.clear();
    if (csv_error(&parser) == CSV_SUCCESS) return;
    throw UsageError(fmt::format("row {} of {} has a quote that is not closed, or is inside a cell",
                                 collected.row.number, printable(path_)));
  };
  constexpr std::size_t piece = 1 << 16;
  for (std::size_t at = 0; at < text_.size(); at += piece) {
    csv_parse(&parser, &text_[at], std::min(piece, text_.size() - at), add_cell, end_row, &collected);
    visit_finished();
  }
  csv_fini(&parser, add_cell, end_row, &collected);
  visit_finished();
}

std::optional<double> number_in_cell(std::string_view cell, char decimal_mark) {
  constexpr std::string_view typographic_minus = "\u2212";
  std::string text(cell.substr(cell.starts_with('+') ? 1 : 0));
  if (text.starts_with(typographic_minus)) text.replace(0, typographic_minus.size(), "-");
  if (const char group_mark = decimal_mark == '.' ? ',' : '.'; text.find(group_mark) != std::string::npos) {
    if (!is_grouped(std::string_view(text).substr(0, text.find(decimal_mark)), group_mark) ||
        text.rfind(group_mark) > text.find(decimal_mark)) {
      return std::nullopt;
    }
    std::erase(text, group_mark);
  }
  std::ranges::replace(text, decimal_mark, '.');
  double number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec == std::errc() && parsed.ptr == text.data() + text.size()) return number;
  if (boost::iequals(cell, "true")) return 1;
  return boost::iequals(cell, "false") ? std::optional(0.0) : std::nullopt;
}

}  // namespace tflpipe::data
