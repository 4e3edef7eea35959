#include "verify/data/preparation.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <map>

#include "tflpipe/error.h"

namespace tflpipe::data {
namespace {

using pictures::Fit;
using Colours = Preparation::Colours;
using Classes = Preparation::Classes;

/// `KEY` or `KEY=VALUE`.
struct Word {
  explicit Word(const std::string& text)
      : key(boost::to_lower_copy(boost::trim_copy(text.substr(0, text.find('='))))),
        value(text.find('=') == std::string::npos ? "" : boost::trim_copy(text.substr(text.find('=') + 1))) {}

  std::string key;
  std::string value;

  [[noreturn]] void refuse(std::string_view wanted) const {
    throw UsageError(
        fmt::format("prepare: '{}' takes {}{}", key, wanted, value.empty() ? "" : ", not '" + printable(value) + "'"));
  }
  template <class Number>
  Number number(Number least, Number most, std::string_view wanted) const {
    Number result{};
    const auto parsed = std::from_chars(value.data(), value.data() + value.size(), result);
    if (parsed.ec != std::errc() || parsed.ptr != value.data() + value.size() || !(result >= least && result <= most))
      refuse(wanted);
    return result;
  }
  int count(int least = 1, int most = 1 << 28) const {
    return number(least, most, fmt::format("a whole number from {} to {}", least, most));
  }
  std::string column() const {
    if (value.empty()) refuse("a column's name, or its number from 1");
    return value;
  }
  /// For a word that takes no value.
  template <class Meaning>
  Meaning means(Meaning meaning) const {
    if (!value.empty()) refuse("no value");
    return meaning;
  }
  template <class Meaning>
  Meaning one_of(const std::vector<std::pair<std::string, Meaning>>& choices) const {
    std::vector<std::string> names;
    for (const auto& [name, meaning] : choices) {
      if (name == boost::to_lower_copy(value)) return meaning;
      if (!name.empty()) names.push_back(name);
    }
    refuse("one of " + boost::join(names, ", "));
  }
};

void read_crop(const Word& word, Preparation& into) {
  into.fit.mode = Fit::Mode::Crop;
  if (word.value.empty()) return;
  constexpr std::string_view wanted = "the short side's length, such as 256, or the share to keep, such as 0.875";
  const double amount = word.number(0.05, 16384.0, wanted);
  if (amount <= 1) into.fit.share = amount;
  else into.fit.short_side = word.number(2, 16384, wanted);
}

void read_letterbox(const Word& word, Preparation& into) {
  into.fit.mode = word.one_of<Fit::Mode>({{"", Fit::Mode::Letterbox},
                                          {"centre", Fit::Mode::Letterbox},
                                          {"center", Fit::Mode::Letterbox},
                                          {"top-left", Fit::Mode::LetterboxAtTopLeft}});
}

void read_filter(const Word& word, Preparation& into) {
  into.fit.filter = word.one_of<Fit::Filter>({{"antialias", Fit::Filter::Antialias},
                                              {"bilinear", Fit::Filter::Bilinear},
                                              {"bicubic", Fit::Filter::Bicubic},
                                              {"nearest", Fit::Filter::Nearest}});
}

void read_dtype(const Word& word, Preparation& into) {
  const auto dtype = parse_dtype(word.value);
  if (!dtype || bit_width(*dtype) < 8 || !(is_float(*dtype) || is_integer(*dtype) || dtype == DType::Bool))
    word.refuse("a type such as float32, int16 or uint8");
  into.dtype = dtype;
}

void read_decimal(const Word& word, Preparation& into) {
  into.decimal_mark = word.one_of<char>({{"point", '.'}, {"comma", ','}});
}

void read_classes(const Word& word, Preparation& into) {
  into.classes = word.one_of<Classes>(
      {{"names", Classes::Names}, {"numbers", Classes::Numbers}, {"sorted", Classes::Sorted}, {"none", Classes::None}});
}

struct Meaning {
  std::string_view key;
  std::vector<Form> forms;
  /// Two words of one topic contradict each other. A word with none may be repeated.
  std::string_view topic;
  void (*read)(const Word& word, Preparation& into);
};

std::vector<Meaning> vocabulary() {
  using enum Form;
  const auto grey = [](auto& word, auto& into) { into.colours = word.means(Colours::Grey); };
  return {
      {"stretch", {Pictures}, "fit", [](auto& word, auto& into) { into.fit.mode = word.means(Fit::Mode::Stretch); }},
      {"crop", {Pictures}, "fit", read_crop},
      {"letterbox", {Pictures}, "fit", read_letterbox},
      {"fill", {Pictures}, "fill", [](auto& word, auto& into) { into.fit.fill = word.count(0, 255); }},
      {"filter", {Pictures}, "filter", read_filter},
      {"rgb", {Pictures}, "colours", [](auto& word, auto& into) { into.colours = word.means(Colours::Rgb); }},
      {"bgr", {Pictures}, "colours", [](auto& word, auto& into) { into.colours = word.means(Colours::Bgr); }},
      {"grey", {Pictures}, "colours", grey},
      {"gray", {Pictures}, "colours", grey},
      {"rate", {Sound}, "rate", [](auto& word, auto& into) { into.rate = word.count(100, 768'000); }},
      {"frame", {Sound}, "frame", [](auto& word, auto& into) { into.frame = word.count(); }},
      {"hop", {Sound, Table}, "hop", [](auto& word, auto& into) { into.hop = word.count(); }},
      {"pcm", {Sound}, "pcm", [](auto& word, auto& into) { into.is_pcm = word.means(true); }},
      {"label", {Table}, "label", [](auto& word, auto& into) { into.label = word.column(); }},
      {"skip", {Table}, "", [](auto& word, auto& into) { into.skip.push_back(word.column()); }},
      {"header", {Table}, "header", [](auto& word, auto& into) { into.header_rows = word.count(0); }},
      {"decimal", {Table}, "decimal", read_decimal},
      {"dtype", {Raw}, "dtype", read_dtype},
      {"classes", {Pictures, Sound, Arrays, Raw, Table}, "classes", read_classes},
  };
}

}  // namespace

Preparation::Preparation(std::span<const std::string> words, Form form) {
  const std::vector<Meaning> meanings = vocabulary();
  std::vector<std::string> keys;
  for (const Meaning& meaning : meanings) {
    if (std::ranges::count(meaning.forms, form) > 0) keys.emplace_back(meaning.key);
  }
  std::map<std::string_view, std::string> said;
  for (const std::string& text : words) {
    const Word word(text);
    const auto meaning = std::ranges::find(meanings, word.key, &Meaning::key);
    if (meaning == meanings.end()) {
      throw UsageError(fmt::format("prepare has no word '{}' (for {} it has {}){}", printable(word.key),
                                   to_string(form), boost::join(keys, ", "), did_you_mean(word.key, keys)));
    }
    if (std::ranges::count(keys, word.key) == 0) {
      throw UsageError(fmt::format("prepare: '{}' is for {}, but the samples are {}; leave it out", word.key,
                                   to_string(meaning->forms.front()), to_string(form)));
    }
    if (const std::string& first = said.emplace(meaning->topic, text).first->second;
        !meaning->topic.empty() && first != text) {
      throw UsageError(fmt::format("prepare: give only one of '{}' and '{}'", printable(first), printable(text)));
    }
    meaning->read(word, *this);
  }
  if (said.contains("fill") && fit.mode != Fit::Mode::Letterbox && fit.mode != Fit::Mode::LetterboxAtTopLeft)
    throw UsageError("prepare: 'fill' is for the border of 'letterbox', which is not given");
}

}  // namespace tflpipe::data
