#include "verify/metrics/tasks/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "tflpipe/error.h"
#include "tflpipe/model.h"

namespace tflpipe::metrics {
namespace {

using Words = std::vector<std::string>;

/// A word that takes a value ends in `=`.
std::map<std::string, Words> words_by_task() {
  return {{"audio", {"output="}},
          {"boxes",
           {"layout=", "output=", "scores=", "classes=", "objectness", "numbered",
            "grid=", "threshold=", "overlap=", "iou="}},
          {"classes", {"output=", "labels"}},
          {"landmarks", {"output=", "values=", "within=", "yx"}},
          {"mask", {"output=", "threshold="}}};
}

}  // namespace

TaskWords::TaskWords(std::span<const std::string> words) : task_(words.empty() ? "" : words[0]) {
  const std::map<std::string, Words> known = words_by_task();
  if (!known.contains(task_)) {
    Words names;
    for (const auto& [name, own] : known) names.push_back(name);
    throw UsageError(fmt::format("task must start with one of {}, as in 'task=[boxes, layout=yolox]', not '{}'{}",
                                 fmt::join(names, ", "), printable(task_), did_you_mean(task_, names)));
  }
  const Words& own = known.at(task_);
  for (const std::string& word : words.subspan(1)) {
    const std::size_t sign = word.find('=');
    const std::string key = word.substr(0, sign);
    const std::string form = sign == std::string::npos ? key : key + '=';
    if (std::ranges::count(own, form) == 0) {
      throw UsageError(fmt::format("the task {} takes {}, not '{}'{}", task_, fmt::join(own, " "), printable(word),
                                   did_you_mean(form, own)));
    }
    if (!values_.emplace(key, word.substr(form.size())).second) throw UsageError("task has '" + key + "' twice");
  }
}

std::optional<double> TaskWords::number(const std::string& key, double least, double most) const {
  if (!has(key)) return std::nullopt;
  const std::string& word = values_.at(key);
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error == std::errc() && end == word.data() + word.size() && value >= least && value <= most) return value;
  throw UsageError(
      fmt::format("task: {} must be a number from {:g} to {:g}, not '{}'", key, least, most, printable(word)));
}

std::optional<std::size_t> TaskWords::output(const std::string& key, Graph graph) const {
  if (!has(key)) return std::nullopt;
  const std::vector<Tensor> outputs = graph.outputs();
  return std::ranges::find(outputs, find_tensor(outputs, values_.at(key), "output")) - outputs.begin();
}

void check_task(std::span<const std::string> words, std::optional<double> min_score) {
  if (words.empty() && !min_score) return;
  if (words.empty()) throw UsageError("min_score needs a task to score, such as --set task=classes");
  const TaskWords checked(words);
  if (!min_score || checked.task() == "audio" || (*min_score >= 0 && *min_score <= 1)) return;
  throw UsageError(
      fmt::format("min_score is a share from 0 to 1 for the task {}{}", checked.task(),
                  *min_score > 1 && *min_score <= 100 ? fmt::format("; did you mean {:g}%?", *min_score) : ""));
}

}  // namespace tflpipe::metrics
