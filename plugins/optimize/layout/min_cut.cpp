// Items that switch lie on the source's side of a cut. A penalty is an edge from "any of these switches" to "any of
// those does not", each of which is a node that unbounded edges tie to its items.

#include "layout/min_cut.h"

#include <algorithm>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/range/iterator_range_core.hpp>
#include <limits>
#include <numeric>

namespace tflpipe::optimize {
namespace {

constexpr int source = 0;
constexpr int sink = 1;
constexpr int first_item = 2;
constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max() / 4;

class FlowNetwork {
 public:
  explicit FlowNetwork(int item_count) : node_count_(first_item + item_count) {}

  void add(const Penalty& penalty) {
    const int from = node_for(penalty.switched, source);
    const int to = node_for(penalty.kept, sink);
    if (penalty.switched.size() > 1) {
      for (const int item : penalty.switched) connect(first_item + item, from, unbounded);
    }
    if (penalty.kept.size() > 1) {
      for (const int item : penalty.kept) connect(to, first_item + item, unbounded);
    }
    if (from != to) connect(from, to, penalty.cost.weight);
  }

  /// The solver leaves black exactly the nodes that the source still reaches.
  std::vector<boost::default_color_type> solve() const {
    using Network = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, std::size_t>;
    using Edge = Network::edge_descriptor;
    std::vector<std::size_t> arc_numbers(arcs_.size());
    std::iota(arc_numbers.begin(), arc_numbers.end(), 0);
    Network network(boost::edges_are_unsorted_multi_pass, arcs_.begin(), arcs_.end(), arc_numbers.begin(), node_count_);

    std::vector<Edge> edge_of(arcs_.size());
    for (const Edge edge : boost::make_iterator_range(edges(network))) edge_of[network[edge]] = edge;
    std::vector<Edge> reverse(arcs_.size());
    for (std::size_t arc = 0; arc < arcs_.size(); ++arc) reverse[arc] = edge_of[arc ^ 1U];

    std::vector<std::int64_t> residual(arcs_.size());
    std::vector<boost::default_color_type> colors(node_count_);
    const auto by_arc = [&](auto& values) {
      return boost::make_iterator_property_map(values.begin(), get(boost::edge_bundle, network));
    };
    const auto nodes = get(boost::vertex_index, network);
    boost::boykov_kolmogorov_max_flow(network, by_arc(capacities_), by_arc(residual), by_arc(reverse),
                                      boost::make_iterator_property_map(colors.begin(), nodes), nodes, source, sink);
    return colors;
  }

 private:
  int node_for(const std::vector<int>& items, int terminal) {
    if (items.empty()) return terminal;
    return items.size() == 1 ? first_item + items.front() : node_count_++;
  }

  // Arc 2k + 1 is the reverse of arc 2k.
  void connect(int from, int to, std::int64_t capacity) {
    arcs_.insert(arcs_.end(), {{from, to}, {to, from}});
    capacities_.insert(capacities_.end(), {capacity, 0});
  }

  int node_count_;
  std::vector<std::pair<int, int>> arcs_;
  std::vector<std::int64_t> capacities_;
};

}  // namespace

Cost cost_of(const Choice& choice, std::span<const Penalty> penalties) {
  const auto holds = [&](const std::vector<int>& items, bool switches) {
    return items.empty() || std::ranges::any_of(items, [&](int item) { return choice[item] == switches; });
  };
  Cost total;
  for (const Penalty& penalty : penalties) {
    if (holds(penalty.switched, true) && holds(penalty.kept, false)) total += penalty.cost;
  }
  return total;
}

Choice cheapest_choice(int item_count, std::span<const Penalty> penalties) {
  FlowNetwork network(item_count);
  for (const Penalty& penalty : penalties) {
    if (penalty.cost.weight > 0) network.add(penalty);
  }
  const auto colors = network.solve();
  Choice choice(item_count);
  for (int item = 0; item < item_count; ++item) choice[item] = colors[first_item + item] == boost::black_color;
  return choice;
}

}  // namespace tflpipe::optimize
