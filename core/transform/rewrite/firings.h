#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe {

/// Where the driver's rewrites fired in one run of a pass, and where they must not.
class Firings {
 public:
  /// A rewrite at a place that is the same in every run of the pass on one model, however the runs differ elsewhere.
  struct Site {
    std::string rewrite;
    int graph = 0;
    /// The id of the operator that the pass found there, or from which rewrites made the one on offer; or -1.
    int origin = -1;

    auto operator<=>(const Site&) const = default;
  };
  struct Firing {
    Site site;
    /// The id of the operator on offer, and of those that it added, edited or left unused.
    int offered = 0;
    std::vector<int> edited;
  };

  /// `found` is a snapshot of the model as the pass finds it.
  Firings(const Model& found, std::set<Site> withheld) : found_(found), withheld_(std::move(withheld)) {}

  int origin_of(Op op) const;
  bool withholds(const std::string& rewrite, Graph graph, int origin) const {
    return !withheld_.empty() && withheld_.contains({rewrite, graph.id(), origin});
  }
  void add(Firing firing);
  const std::vector<Firing>& all() const { return all_; }

 private:
  const Model& found_;
  std::set<Site> withheld_;
  std::vector<Firing> all_;
  /// For the operators that rewrites made, by the ids of graph and operator.
  std::map<std::pair<int, int>, int> origins_;
};

}  // namespace tflpipe
