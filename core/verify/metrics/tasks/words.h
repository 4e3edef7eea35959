#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "tflpipe/graph.h"

namespace tflpipe::metrics {

/// The option `task`: a task's name, then flags and `KEY=VALUE` words, such as `[boxes, layout=yolox]`.
class TaskWords {
 public:
  /// Throws UsageError for no task, or a word that it does not take.
  explicit TaskWords(std::span<const std::string> words);

  const std::string& task() const { return task_; }
  bool has(const std::string& key) const { return values_.contains(key); }
  /// Empty if it is not given.
  std::string text(const std::string& key) const { return has(key) ? values_.at(key) : ""; }
  /// Throws UsageError unless it is a number in that range.
  std::optional<double> number(const std::string& key, double least, double most) const;
  /// The position of the output that a word names. Throws UsageError if the graph has no such output of numbers.
  std::optional<std::size_t> output(const std::string& key, Graph graph) const;

 private:
  std::string task_;
  std::map<std::string, std::string> values_;
};

/// Checks what needs no model: the words, and that the floor suits them. Throws UsageError.
void check_task(std::span<const std::string> words, std::optional<double> min_score);

}  // namespace tflpipe::metrics
