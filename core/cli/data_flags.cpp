#include "cli/data_flags.h"

#include <fmt/core.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>

#include "tflpipe/error.h"

namespace tflpipe::cli {
namespace {

/// With commas between them, perhaps in brackets as `--set` takes them.
std::vector<std::string> words_of(const Arguments& arguments, const std::string& flag) {
  if (!arguments.has(flag)) return {};
  if (!arguments.has("--input")) {
    throw UsageError(fmt::format("{} {} the samples of --input, which is not given", flag,
                                 flag == "--prepare" ? "prepares" : "scales"));
  }
  std::vector<std::string> words;
  boost::split(words, boost::trim_copy_if(boost::join(arguments.all(flag), ","), boost::is_any_of("[]")),
               boost::is_any_of(","));
  for (std::string& word : words) boost::trim(word);
  return words;
}

std::vector<double> numbers_of(const Arguments& arguments, const std::string& flag) {
  std::vector<double> numbers;
  for (const std::string& word : words_of(arguments, flag)) {
    const auto parsed = std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    if (parsed.ec != std::errc() || parsed.ptr != word.data() + word.size()) {
      throw UsageError(fmt::format("{} takes a number, or one a channel with commas between, not '{}'", flag,
                                   printable(arguments.get(flag))));
    }
  }
  return numbers;
}

}  // namespace

commands::Parameter mean_parameter() {
  return {"--mean", "NUMBERS",
          "The samples become (x - mean) / std; one value, or one a channel (default: as the metadata says)"};
}

commands::Parameter std_parameter() { return {"--std", "NUMBERS", "See --mean"}; }

commands::Parameter prepare_parameter() {
  return {"--prepare", "WORDS",
          "What else the app does to its data, such as letterbox,fill=114,bgr or rate=16000,hop=160", Count::Any};
}

std::optional<PictureScaling> preparation_of(const Arguments& arguments) {
  if (!arguments.has("--mean") && !arguments.has("--std") && !arguments.has("--prepare")) return std::nullopt;
  return PictureScaling{numbers_of(arguments, "--mean"), numbers_of(arguments, "--std"),
                        words_of(arguments, "--prepare")};
}

}  // namespace tflpipe::cli
