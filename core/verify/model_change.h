#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

/// How a pass changed a model, told by the ids that the two snapshots share.
class ModelChange {
 public:
  ModelChange(const Model& before, const Model& after);

  const Model& before() const { return before_; }
  const Model& after() const { return after_; }

  /// Of an operator of either model: the other has it too, with the same options and operands of the same types.
  bool is_kept(Op op) const;
  /// Operators and tensors that were added, altered or removed.
  int count() const { return count_; }
  /// Whether it changed something that `count` leaves out: order, versions, signatures, metadata, the memory plan.
  bool alters_more_than_graphs() const;
  /// Whether a graph of `after` could compute anything else than it did.
  bool touches(Graph graph) const { return touched_.at(graph.id()); }
  bool touches_any_graph() const;
  /// Whether a surviving graph has gained, lost or reordered operators with effects.
  bool reorders_effects() const;
  /// What a caller of the model would notice, such as "output 0 was renamed"; nothing if the interface is the same.
  std::optional<std::string> interface_change() const;

 private:
  const Model& before_;
  const Model& after_;
  std::map<int, std::vector<bool>> kept_ops_;
  std::map<int, bool> touched_;
  int count_ = 0;
};

/// Same kind and options, whatever their operands.
bool same_operation(Op a, Op b);
/// The main graph, then the others that a signature names.
std::vector<Graph> entry_graphs(const Model& model);

}  // namespace tflpipe
