#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "pipeline/lineage.h"
#include "tflpipe/value.h"

namespace tflpipe::view {

/// The operators of the one or two models on a page: what they are called, and where their boxes are.
class OperatorIndex {
 public:
  /// Either model may be null. Both must outlive this.
  OperatorIndex(const Model* before, const Model* after);

  /// The same operator in the other model; null if there is none.
  Op twin_of(Op op) const;
  /// As in the user's model.
  std::string name_of(Op op) const;
  /// Its place in its graph's order of execution.
  int number_of(Op op) const { return numbers_.at(op); }
  /// Such as `#3 ADD`, or `1#3 ADD` in subgraph 1.
  std::string title_of(Op op) const;
  /// What follows `#` in a link to its box, such as `after-0-3`.
  std::string address_of(Op op) const;

  /// By the printable name of a result, in which `...` may stand for a part. One of this kind comes first, and then
  /// one of the later model. Null if there is none.
  Op find(const std::string& kind, const std::string& name) const;
  /// The same for a report's entry with `type`, `name` and perhaps `result`.
  Op find(const Value& entry) const;
  /// Makes this the one that is found among several of one name, such as a layer's tiles.
  void prefer(Op op) { preferred_ = op; }

  /// A message as parts with `text` and, where it names an operator, `address`. Made-up names give way to the user's.
  Value::List linked(const std::string& message) const;

 private:
  using Names = std::multimap<std::string, Op>;

  bool is_later(Op op) const { return &op.graph().model() == after_; }
  Op find_in(const Names& names, const std::string& kind, const std::string& name) const;

  const Model* before_;
  const Model* after_;
  std::optional<Lineage> lineage_;
  std::unordered_map<Op, int> numbers_;
  /// The later model's results by their own names and by the user's, and the original's.
  Names own_names_;
  Names users_names_;
  Names original_names_;
  Op preferred_;
};

/// Each of a report's messages as a map with those `parts`.
Value::List linked_texts(const Value::List& messages, const OperatorIndex& index);

}  // namespace tflpipe::view
