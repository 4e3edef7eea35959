#include "verify/data/class_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "tflpipe/error.h"
#include "verify/data/model_statements.h"
#include "verify/data/text_file.h"
#include "verify/metrics/output_form.h"

namespace tflpipe::data {
namespace {

using Rule = Preparation::Classes;
using Origin = ClassNames::Origin;
/// In the order of the names' bytes, as Python sorts them. Each rule below fills it in, or throws UsageError.
using Numbering = std::map<std::string, std::int64_t>;

/// The first output that is one row of scores.
Tensor scores_of(Graph graph) {
  for (const Tensor output : graph.outputs()) {
    if (output.shape().rank() > 0 && output.shape()[-1] == output.shape().element_count()) return output;
  }
  throw UsageError("no output of the model is one row of scores");
}

/// One score decides between two classes.
std::int64_t class_count(Tensor scores) { return std::max<std::int64_t>(2, scores.shape()[-1]); }

std::optional<std::int64_t> number_in(const std::string& name) {
  std::int64_t number = 0;
  const auto parsed = std::from_chars(name.data(), name.data() + name.size(), number);
  if (parsed.ec != std::errc() || parsed.ptr != name.data() + name.size()) return std::nullopt;
  return number;
}

std::string folded(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return boost::to_lower_copy(boost::trim_copy(name));
}

/// Lists also have lines such as `0 cat` and `n01440764 tench, Tinca tinca`.
std::vector<std::string> short_names_in(const std::string& line) {
  const std::size_t gap = line.find_first_of(" \t:");
  const bool has_code = gap != std::string::npos && gap > 0 && boost::is_digit()(line[gap - 1]);
  std::vector<std::string> names;
  boost::split(names, has_code ? line.substr(gap + 1) : line, boost::is_any_of(","));
  if (has_code && !number_in(line.substr(0, gap))) names.push_back(line.substr(0, gap));
  std::ranges::transform(names, names.begin(), folded);
  return names;
}

void number_by_list(Numbering& numbering, const std::string& list, Tensor scores) {
  std::vector<std::string> lines;
  boost::split(lines, boost::trim_right_copy(list), boost::is_any_of("\n"));
  if (std::ssize(lines) != class_count(scores))
    throw UsageError(fmt::format("the list has {} names, but the model {} classes", lines.size(), class_count(scores)));
  std::map<std::string, std::set<std::int64_t>> whole;
  std::map<std::string, std::set<std::int64_t>> parts;
  for (std::int64_t index = 0; index < std::ssize(lines); ++index) {
    whole[folded(lines[index])].insert(index);
    for (const std::string& name : short_names_in(lines[index])) parts[name].insert(index);
  }
  for (auto& [name, number] : numbering) {
    const std::set<std::int64_t>& matches = (whole.contains(folded(name)) ? whole : parts)[folded(name)];
    if (matches.size() != 1)
      throw UsageError(fmt::format("'{}' is in the list of classes {} times", printable(name), matches.size()));
    number = *matches.begin();
  }
}

void number_as_written(Numbering& numbering, Tensor scores) {
  for (auto& [name, number] : numbering) {
    number = number_in(name).value_or(-1);
    if (number < 0 || number >= class_count(scores))
      throw UsageError(fmt::format("'{}' is not a number from 0 to {}", printable(name), class_count(scores) - 1));
  }
}

void number_in_order(Numbering& numbering, Tensor scores) {
  if (std::ssize(numbering) != class_count(scores)) {
    throw UsageError(
        fmt::format("there are {} names, but the model has {} classes", numbering.size(), class_count(scores)));
  }
  for (std::int64_t next = 0; auto& [name, number] : numbering) number = next++;
}

/// The user's own list comes before the model's.
std::optional<std::string> class_list(const DataFiles& data, Tensor scores) {
  const std::filesystem::path own = std::filesystem::path(data.path) / "labels.txt";
  if (data.is_folder && std::filesystem::is_regular_file(own)) return read_text_file(own);
  const auto attached = attached_class_list(scores);
  return attached ? std::optional(plain_text(*attached)) : std::nullopt;
}

Rule fitting_rule(const Numbering& numbering, Origin origin, const std::optional<std::string>& list, Tensor scores) {
  std::vector<std::int64_t> numbers;
  for (const auto& [name, unused] : numbering) {
    if (const auto number = number_in(name)) numbers.push_back(*number);
  }
  if (numbers.size() < numbering.size()) {
    if (list) return Rule::Names;
    const bool has_splits = numbering.contains("train") && std::ranges::any_of(numbering, [](const auto& entry) {
                              return entry.first == "test" || entry.first.starts_with("val");
                            });
    return origin == Origin::NestedFolders || has_splits ? Rule::None : Rule::Sorted;
  }
  if (list && std::ranges::all_of(numbering, [lines = '\n' + *list + '\n'](const auto& entry) {
        return lines.find('\n' + entry.first + '\n') != std::string::npos;
      })) {
    return Rule::Names;
  }
  // 1, 2, ..., 10 are in one order as numbers and in another as text.
  if (std::ranges::min(numbers) < 0 || std::ranges::max(numbers) >= class_count(scores))
    return std::ranges::is_sorted(numbers) && origin != Origin::NestedFolders ? Rule::Sorted : Rule::Numbers;
  // A few numbered folders may be batches, for a model that is no classifier.
  const bool is_classifier = origin == Origin::Column || list || metrics::OutputForm(scores).ends_in_softmax() ||
                             2 * std::ssize(numbers) > class_count(scores);
  return is_classifier ? Rule::Numbers : Rule::None;
}

}  // namespace

ClassNames folder_names(const DataFiles& data) {
  ClassNames classes{{}, Origin::Folders};
  for (const std::string& file : data.files) {
    const std::vector<std::string> steps = data.steps_to(file);
    if (steps.size() < 2) return {};
    if (steps.size() > 2) classes.origin = Origin::NestedFolders;
    classes.names.push_back(steps[steps.size() - 2]);
  }
  return classes;
}

std::optional<std::vector<std::int64_t>> classes_of(const ClassNames& classes, const DataFiles& data, Graph graph,
                                                    const Preparation& preparation) try {
  if (preparation.classes == Rule::None) return std::nullopt;
  if (classes.names.empty()) throw UsageError("its samples are neither in sub-folders nor beside a column of labels");
  Numbering numbering;
  for (const std::string& name : classes.names) numbering.emplace(name, 0);
  const Tensor scores = scores_of(graph);
  const std::optional<std::string> list = class_list(data, scores);
  const Rule rule =
      preparation.classes == Rule::Unsaid ? fitting_rule(numbering, classes.origin, list, scores) : preparation.classes;
  if (rule == Rule::None) return std::nullopt;
  if (rule == Rule::Numbers) number_as_written(numbering, scores);
  else if (rule == Rule::Sorted) number_in_order(numbering, scores);
  else if (list) number_by_list(numbering, *list, scores);
  else throw UsageError("neither the model nor a labels.txt in the folder lists the classes");

  std::vector<std::int64_t> numbers;
  numbers.reserve(classes.names.size());
  for (const std::string& name : classes.names) numbers.push_back(numbering[name]);
  return numbers;
} catch (const UsageError& reason) {
  if (preparation.classes == Rule::Unsaid) return std::nullopt;
  throw UsageError(fmt::format("cannot tell the classes of {}: {}", printable(data.path), reason.what()));
}

}  // namespace tflpipe::data
