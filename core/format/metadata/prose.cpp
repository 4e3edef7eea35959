#include "format/metadata/prose.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace tflpipe::metadata {
namespace {

bool mentions(std::string sentence, const Outdated& outdated) {
  for (char& letter : sentence) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (std::ranges::any_of(outdated.words, [&](auto word) { return sentence.find(word) != std::string::npos; }))
    return true;
  const char* end = sentence.data() + sentence.size();
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  for (const char* next = sentence.data(); (next = std::find_if(next, end, is_digit)) != end;) {
    double number = 0;
    next = std::from_chars(next, end, number, std::chars_format::fixed).ptr;
    // Texts round their figures.
    const auto is_meant = [&](double old) { return std::abs(number - std::abs(old)) <= number * 1e-4; };
    if (std::ranges::any_of(outdated.numbers, is_meant)) return true;
  }
  return false;
}

}  // namespace

std::string without_outdated(std::string_view text, const Outdated& outdated) {
  std::string kept;
  bool lost_any = false;
  while (!text.empty()) {
    const std::size_t stop = std::min(text.find(". "), text.find(".\n"));
    const std::string sentence(text.substr(0, stop == std::string_view::npos ? stop : stop + 2));
    if (mentions(sentence, outdated)) lost_any = true;
    else kept += sentence;
    text.remove_prefix(sentence.size());
  }
  return lost_any ? kept.substr(0, kept.find_last_not_of(" \n") + 1) : kept;
}

}  // namespace tflpipe::metadata
