#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/pictures/fit.h"
#include "tflpipe/type.h"
#include "verify/data/data_files.h"

namespace tflpipe::data {

/// What the words of the option `prepare` say. A number that is 0 was not given.
struct Preparation {
  /// Throws UsageError for a word that is unknown, is not for this form of data, or contradicts another.
  Preparation(std::span<const std::string> words, Form form);

  enum class Colours : std::uint8_t { Unsaid, Rgb, Bgr, Grey };
  /// Which class a name is.
  enum class Classes : std::uint8_t { Unsaid, Names, Numbers, Sorted, None };

  pictures::Fit fit;
  Colours colours = Colours::Unsaid;

  int rate = 0;
  int frame = 0;
  /// In values of sound, or in rows of a table.
  int hop = 0;
  bool is_pcm = false;

  /// Columns, by name or by number.
  std::string label;
  std::vector<std::string> skip;
  std::optional<int> header_rows;
  char decimal_mark = 0;

  std::optional<DType> dtype;
  Classes classes = Classes::Unsaid;
};

}  // namespace tflpipe::data
