#include "tiling/search.h"

#include <algorithm>
#include <map>
#include <set>

#include "tiling/bands.h"

#include "support/cancellation.h"

namespace tflpipe::memory {
namespace {

/// Bounds on the search, which trade its time for the chance of a smaller arena. Each limit on the head is
/// `limit_ratio` of the last.
constexpr int max_stage_layers = 48;
constexpr int max_columns = 8;
constexpr double limit_ratio = 0.985;
constexpr std::size_t max_routes = 12;
constexpr int balancing_rounds = 2;
/// In steps of programs, of which some five million are weighed in a second.
constexpr std::int64_t survey_effort = 10'000'000;
constexpr std::int64_t balancing_effort = 2'000'000;

struct Candidate {
  Stage stage;
  Cost cost;
  bool is_balanced = false;
};

/// A way to get through the layers up to some point. `previous` leads to where its last stage starts.
struct Route {
  Cost cost{};
  int candidate = -1;
  int previous = -1;
};

bool is_no_worse(const Cost& a, const Cost& b) {
  return a.peak <= b.peak && a.extra_tail <= b.extra_tail && a.extra_macs <= b.extra_macs;
}

class Search {
 public:
  Search(const Network& network, std::int64_t max_extra_macs)
      : network_(network), layers_(network.layers), max_extra_macs_(max_extra_macs), starting_at_(layers_.size()) {
    for (const ImageOp& layer : layers_) {
      untiled_peak_ = std::max(untiled_peak_, layer.bytes_during);
      if (layer.kind == ImageOp::Kind::Opaque) floor_ = std::max(floor_, layer.bytes_during);
    }
    if (!layers_.empty()) floor_ = std::max(floor_, layers_.front().bytes_before);
  }

  std::vector<Tiling> run() {
    effort_ = survey_effort;
    for (const auto& [first, last] : ranges()) survey(first, last);
    for (int round = 0; round < balancing_rounds; ++round) {
      effort_ = balancing_effort;
      for (const auto& [cost, chosen] : combine()) {
        for (const int candidate : chosen) add_balanced(candidate);
      }
    }
    std::vector<Tiling> tilings;
    for (const auto& [cost, chosen] : combine()) {
      Tiling& tiling = tilings.emplace_back(Tiling{{}, cost});
      for (const int candidate : chosen) tiling.stages.push_back(candidates_[candidate].stage);
    }
    return tilings;
  }

 private:
  /// A cost, and the candidates that add up to it.
  using Combination = std::pair<Cost, std::vector<int>>;

  bool is_tileable(int layer) const { return network_.can_tile(layer, layer); }

  /// A stage holds all that crosses its ends, so it starts and stops where that is least.
  bool is_narrow_before(int layer) const {
    if (!is_tileable(layer - 1) || !is_tileable(layer) || layer + 1 == std::ssize(layers_)) return true;
    return layers_[layer].bytes_before <= std::min(layers_[layer - 1].bytes_before, layers_[layer + 1].bytes_before);
  }

  /// Those around the fullest layers first, and short before long, in case the effort runs out.
  std::vector<std::pair<int, int>> ranges() const {
    std::multimap<std::pair<std::int64_t, int>, std::pair<int, int>> ranked;
    for (int first = 0; first < std::ssize(layers_); ++first) {
      if (!is_narrow_before(first)) continue;
      std::int64_t peak = 0;
      for (int last = first; is_tileable(last) && last < first + max_stage_layers; ++last) {
        peak = std::max(peak, layers_[last].bytes_during);
        if (peak > floor_ && is_narrow_before(last + 1)) ranked.insert({{(last - first) / 12, -peak}, {first, last}});
      }
    }
    std::vector<std::pair<int, int>> ranges;
    for (const auto& [rank, range] : ranked) ranges.push_back(range);
    return ranges;
  }

  std::optional<StageCost> weigh(const Stage& stage) {
    std::optional<StageCost> cost = estimate(network_, stage);
    effort_ -= 50 + (cost ? cost->steps : 0);
    return cost;
  }

  void survey(int first, int last) {
    stop_if_cancelled();
    std::int64_t untiled = 0;
    for (int layer = first; layer <= last; ++layer) untiled = std::max(untiled, layers_[layer].bytes_during);
    const std::int64_t rows = network_.images[layers_[last].result].size[0];
    for (const bool trims_early : {false, true}) {
      // Finer grids only cost more, so a grid that is too dear, or fine enough, ends the search beyond it.
      int max_bands = static_cast<int>(std::min<std::int64_t>(network_.max_parts, rows));
      for (int columns = 1; columns <= max_columns; ++columns) {
        for (int bands = 2; bands <= max_bands && effort_ > 0; ++bands) {
          Stage stage{first, last, {}, columns, trims_early};
          cut_evenly(network_, stage, bands);
          const std::optional<StageCost> weighed = weigh(stage);
          const bool is_affordable = weighed && weighed->cost.extra_macs <= max_extra_macs_ &&
                                     floor_ + weighed->cost.extra_tail < untiled_peak_;
          if (is_affordable && weighed->cost.peak < untiled) add({stage, weighed->cost});
          if (!is_affordable || weighed->cost.peak <= floor_) max_bands = bands - 1;
        }
      }
    }
  }

  void add(Candidate candidate) {
    std::vector<int>& rivals = starting_at_[candidate.stage.first];
    const auto beats = [](const Candidate& a, const Candidate& b) {
      return a.stage.last == b.stage.last && is_no_worse(a.cost, b.cost);
    };
    if (std::ranges::any_of(rivals, [&](int rival) { return beats(candidates_[rival], candidate); })) return;
    std::erase_if(rivals, [&](int rival) { return beats(candidate, candidates_[rival]); });
    rivals.push_back(static_cast<int>(candidates_.size()));
    candidates_.push_back(std::move(candidate));
  }

  void add_balanced(int candidate) {
    if (effort_ <= 0 || std::exchange(candidates_[candidate].is_balanced, true)) return;
    Stage stage = candidates_[candidate].stage;
    effort_ -= balance(network_, stage);
    add({stage, weigh(stage)->cost, true});
  }

  /// Keeps the routes that no other beats in both tail and MACs, thinned out if they are many.
  static void prune(std::vector<Route>& routes) {
    std::ranges::stable_sort(routes, {}, [](const Route& route) {
      return std::tuple(route.cost.extra_tail, route.cost.extra_macs, route.cost.peak);
    });
    std::vector<Route> front;
    for (const Route& route : routes) {
      if (front.empty() || route.cost.extra_macs < front.back().cost.extra_macs) front.push_back(route);
    }
    routes.resize(std::min(front.size(), max_routes));
    for (std::size_t i = 0; i < routes.size(); ++i) {
      routes[i] = front[i * (front.size() - 1) / std::max<std::size_t>(routes.size() - 1, 1)];
    }
  }

  std::vector<Combination> combine_under(std::int64_t limit) const {
    std::vector<std::vector<Route>> routes_to(layers_.size() + 1);
    routes_to.front().emplace_back();
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
      prune(routes_to[layer]);
      for (int index = 0; index < std::ssize(routes_to[layer]); ++index) {
        Route route = routes_to[layer][index];
        for (const int candidate : starting_at_[layer]) {
          const auto& [stage, cost, is_balanced] = candidates_[candidate];
          const Cost sum = route.cost.then(cost);
          if (sum.peak > limit || sum.extra_macs > max_extra_macs_) continue;
          routes_to[stage.last + 1].push_back({sum, candidate, index});
        }
        route.cost.peak = std::max(route.cost.peak, layers_[layer].bytes_during);
        if (route.cost.peak <= limit) routes_to[layer + 1].push_back(route);
      }
    }
    prune(routes_to.back());

    std::vector<Combination> combinations;
    for (Route route : routes_to.back()) {
      std::vector<int>& chosen = combinations.emplace_back(route.cost, std::vector<int>()).second;
      for (; route.candidate >= 0; route = routes_to[candidates_[route.candidate].stage.first][route.previous]) {
        chosen.insert(chosen.begin(), route.candidate);
      }
    }
    return combinations;
  }

  std::vector<Combination> combine() const {
    const auto bytes = [](const Combination& found) { return found.first.bytes(); };
    std::vector<Combination> all;
    std::set<std::vector<int>> seen;
    for (std::int64_t limit = untiled_peak_ - 1; limit >= floor_;) {
      const std::vector<Combination> combinations = combine_under(limit);
      if (combinations.empty()) break;
      std::int64_t highest = 0;
      for (const Combination& found : combinations) {
        highest = std::max(highest, found.first.peak);
        if (bytes(found) < untiled_peak_ && seen.insert(found.second).second) all.push_back(found);
      }
      if (limit == floor_) break;
      limit = std::max(floor_, std::min(highest - 1, static_cast<std::int64_t>(limit * limit_ratio)));
    }
    std::ranges::stable_sort(all, {}, bytes);
    return all;
  }

  const Network& network_;
  const std::vector<ImageOp>& layers_;
  std::int64_t max_extra_macs_;
  std::int64_t untiled_peak_ = 0;
  /// No tiling brings the head below this.
  std::int64_t floor_ = 0;
  std::vector<Candidate> candidates_;
  /// By first layer, the candidates that no other for the same layers beats.
  std::vector<std::vector<int>> starting_at_;
  std::int64_t effort_ = 0;
};

}  // namespace

std::vector<Tiling> propose_tilings(const Network& network, std::int64_t max_extra_macs) {
  return Search(network, max_extra_macs).run();
}

}  // namespace tflpipe::memory
