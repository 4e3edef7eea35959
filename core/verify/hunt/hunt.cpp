#include "verify/hunt/hunt.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <unordered_map>

#include "ops/definition.h"
#include "tflpipe/facts.h"
#include "verify/counterexample.h"
#include "verify/data/domain.h"
#include "verify/hunt/search.h"

namespace tflpipe::hunt {
namespace {

// What a step's hunt may cost: a few milliseconds, and a share of one inference. The samples take two to four
// inferences, so that `optimize` stays within 1.5 times its time without the hunt (tests/bench/verification.py).
constexpr double least_budget = 5e7;
constexpr double budget_in_inferences = 0.5;
/// Each kind of region gets one input whatever the budget, until the hunt has cost this many.
constexpr double most_inferences = 2.5;

bool only_moves(const Region& region) {
  const auto moves = [](Op op) { return has_trait(op, Trait::MovesData) && !has_trait(op, Trait::Elementwise); };
  return std::ranges::all_of(region.before.ops, moves) && std::ranges::all_of(region.after.ops, moves) &&
         std::ranges::all_of(region.data, holds_reals, &Tensor::type);
}

/// Whether its clamp cuts into the range of its result's type, from below and from above.
std::pair<bool, bool> clamped_ends(Op op) {
  if (!op.output() || !op.output().type().is_quantized()) return {};
  const Interval held = interval_of(op.output().type());
  const ClampRange own = definition_of(op.code()).clamp.value_or(ClampRange());
  const Interval kept = Interval{own.low, own.high}.clamp(after_activation(op, held));
  const double half_step = op.output().quantization().scale() / 2;
  return {kept.low > held.low + half_step, kept.high < held.high - half_step};
}

/// Equal for regions of the same operators, options and thresholds, whatever their sizes and weights.
std::size_t kind_of_region(const Region& region) {
  const bool has_few_values = count_all_values(region.data) > 0;
  const auto is_layer = [](Op op) { return weight_layout(op.code()).has_value(); };
  const bool has_layer = std::ranges::any_of(region.before.ops, is_layer);
  const bool minds_scales = has_few_values && !has_layer;
  std::size_t hash = 0;
  const auto add = [&](const auto& part) { boost::hash_combine(hash, part); };
  const auto add_encoding = [&](Tensor tensor) {
    add(tensor.dtype());
    if (minds_scales) add(std::pair(tensor.quantization().scale(), tensor.quantization().zero_point()));
  };
  for (const Region::Side* side : {&region.before, &region.after}) {
    add(side->ops.size());
    for (const Op op : side->ops) {
      add(op.code());
      add(op.custom_name());
      for (const auto& [name, value] : op.attributes().entries()) {
        if (value.kind() == Value::Kind::String) add(value.as_string());
        if (value.kind() == Value::Kind::Real) add(value.as_real());
      }
      add_encoding(op.output());
      add(clamped_ends(op));
      const bool has_thresholds = minds_scales || jumps(op) || has_property(op, Property::Clamps);
      // A row of one element has no ties.
      if (!has_layer && !has_trait(op, Trait::Elementwise) && !has_trait(op, Trait::MovesData) && op.input(0))
        add(std::ranges::count(op.input(0).shape().sizes(), 1));
      for (const Tensor input : op.inputs()) {
        if (!input) continue;
        add_encoding(input);
        add(std::ranges::find(side->ops, input.producer()) - side->ops.begin());
        const bool is_lone = input.is_constant() && input.shape().element_count() == 1;
        if (is_lone || (has_thresholds && input.is_constant())) add(content_hash(input.stored_bytes().span()));
      }
    }
  }
  return hash;
}

/// If the two are results of one operator, of which only one input was exchanged: those inputs.
std::optional<std::pair<Tensor, Tensor>> exchanged_input(Tensor was, Tensor tensor) {
  const Op old = was.producer();
  const Op op = tensor.producer();
  if (!old || !op || old.id() != op.id() || !same_operation(old, op) || old.input_count() != op.input_count() ||
      was.type() != tensor.type()) {
    return std::nullopt;
  }
  std::optional<std::pair<Tensor, Tensor>> exchanged;
  for (int index = 0; index < op.input_count(); ++index) {
    const Tensor a = old.input(index);
    const Tensor b = op.input(index);
    if (!a && !b) continue;
    if (!a || !b || a.type() != b.type()) return std::nullopt;
    if (a.id() == b.id() || (a.is_constant() && b.is_constant() && a.stored_bytes() == b.stored_bytes())) continue;
    if (exchanged) return std::nullopt;
    exchanged = {a, b};
  }
  return exchanged;
}

/// Stored shapes need not fit their operators. Such a region has passed on the samples, and is left at that.
void unless_unfit(const std::function<void()>& work) {
  try {
    work();
  } catch (const ModelError&) {
    return;
  }
}

class Hunt {
 public:
  Hunt(const Promises& promises, const Trial& trial, const Evaluator& evaluator, const Tolerance& tolerance)
      : promises_(promises),
        trial_(trial),
        tolerance_(tolerance),
        old_evaluator_(promises.change().before()),
        evaluator_(evaluator),
        regions_(promises),
        reach_(regions_, old_evaluator_, trial) {}

  Record run(std::span<const std::pair<Tensor, Tensor>> pairs) {
    for (const auto& pair : pairs) unless_unfit([&] { add_site(pair.first, pair.second); });
    if (kinds_.empty()) return record_;
    double inference = 0;
    for (const Graph graph : promises_.change().before().graphs()) inference += cost_of(graph.ops());
    const double budget = least_budget + (budget_in_inferences * inference);

    // The cheapest region of each kind goes first, and leaves what it does not need to the dearer ones.
    for (Kind& kind : kinds_) std::ranges::stable_sort(kind, {}, &Site::cost);
    std::ranges::stable_sort(kinds_, {}, [](const Kind& kind) { return kind.front().cost; });
    std::vector<const Site*> others;
    for (std::size_t left = kinds_.size(); const Kind& kind : kinds_) {
      const double share = (budget - effort_.spent) / static_cast<double>(left--);
      const bool is_affordable = effort_.spent < least_budget + (most_inferences * inference);
      if (!is_affordable && count_all_values(kind.front().region.data) == 0) continue;
      std::optional<std::string_view> suspicion;
      unless_unfit([&] { suspicion = try_site(kind.front(), share); });
      // What reaches the region differs from place to place.
      for (const Site& site : std::span(kind).subspan(1)) {
        if (suspicion) unless_unfit([&] { confirm(site, *suspicion, 0); });
        else others.push_back(&site);
      }
    }
    for (const Site* site : others) {
      if (effort_.spent + site->cost < least_budget)
        unless_unfit([&] { try_site(*site, least_budget - effort_.spent); });
      else ++record_.alike;
    }
    record_.inputs = std::move(effort_.inputs);
    return record_;
  }

 private:
  struct Site {
    /// The tensors that must be equal.
    Tensor was;
    Tensor tensor;
    /// What makes them, without a last operator that is the same on both sides.
    Region region;
    /// Where the old side starts, if not at tensors that survive.
    std::vector<Tensor> stops;
    double cost;

    bool is_part() const { return region.after.result != tensor; }
  };
  using Kind = std::vector<Site>;

  std::optional<Region> runnable_region(Tensor was, Tensor tensor, std::span<const Tensor> stops) {
    std::optional<Region> region = regions_.between(was, tensor, stops);
    const auto is_stuck = [&](Op op) { return op.has_effects() || trial_.failure(op) != nullptr; };
    // A pass's own conversion need not bear such values.
    const auto is_related = [&](Tensor each) { return promises_.is_related(each); };
    const bool runs = region && std::ranges::none_of(region->before.ops, is_stuck) &&
                      std::ranges::none_of(region->after.ops, &Op::has_effects) && !is_related(tensor) &&
                      std::ranges::none_of(region->after.sources, is_related);
    return runs ? std::move(region) : std::nullopt;
  }

  void add_site(Tensor was, Tensor tensor) {
    if (!was || !regions_.varies(was)) return;
    const auto [old_part, part] = exchanged_input(was, tensor).value_or(std::pair(was, tensor));
    if (!regions_.varies(old_part)) return;
    ++record_.regions;
    // Where a constant has taken a result's place, all that led up to it is gone, but only the last step was rewritten.
    std::vector<Tensor> stops =
        old_part.producer() && !new_varying_.contains(part) ? old_part.producer().inputs() : std::vector<Tensor>{};
    std::erase_if(stops, [&](Tensor input) { return !input || !regions_.varies(input); });
    std::optional<Region> region = runnable_region(old_part, part, stops);
    if (!region) return;
    if (only_moves(*region) && !regions_.unshared_source(*region)) {
      ++record_.only_move;
      return;
    }
    const auto [entry, is_new] = kind_places_.try_emplace(kind_of_region(*region), kinds_.size());
    if (is_new) kinds_.emplace_back();
    const double cost = cost_of(region->before.ops) + cost_of(region->after.ops);
    kinds_[entry->second].push_back({was, tensor, std::move(*region), std::move(stops), cost});
  }

  // Any difference in a part may matter to the operator that reads it.
  Search search_of(const Site& site, const Region& region, Approach approach, Reach* reach, bool is_preliminary) {
    std::vector<Tensor> originals;
    originals.reserve(region.after.sources.size());
    for (const Tensor source : region.after.sources) originals.push_back(promises_.original(source));
    const Strictness strictness{tolerance_, promises_.claims().fidelity == Fidelity::Exact,
                                region.after.result != site.tensor || data::is_steep_at_zero(site.was), is_preliminary};
    Contrast contrast({region.before, old_evaluator_}, {region.after, evaluator_}, std::move(originals), strictness);
    return {region, std::move(approach), reach, trial_, std::move(contrast), old_evaluator_};
  }

  /// Returns the kind of input on which the region differs, if none that reaches it does.
  std::optional<std::string_view> try_site(const Site& site, double share) {
    Search search = search_of(site, site.region, {{}, site.region.data, site.region.fixed}, nullptr, site.is_part());
    if (!search) return std::nullopt;
    effort_.allowed = effort_.spent + share;
    const std::optional<Finding> suspicion = search.at_small_sizes(effort_);
    if (suspicion) {
      confirm(site, suspicion->kind, share);
      return suspicion->kind;
    }
    ++record_.tried;
    if (search.has_tried_all_values()) ++record_.exhausted;
    return std::nullopt;
  }

  std::optional<Finding> find_within_reach(const Site& site, const Region& region, std::string_view kind, double share,
                                           bool is_preliminary) {
    std::optional<Approach> approach = reach_.approach(region);
    if (!approach) return std::nullopt;
    Search search = search_of(site, region, std::move(*approach), &reach_, is_preliminary);
    if (!search) return std::nullopt;
    // Only the first of its kind has a share, but a cheap region is not cleared by one input alone.
    constexpr double fewest_inputs = 32;
    effort_.allowed = effort_.spent + std::max(share, std::min(fewest_inputs * search.cost(), least_budget / 8));
    const std::optional<Finding> finding = search.at_small_sizes(effort_, kind);
    // The whole region will settle it, so a part is tried at the real sizes only if that may spare a dearer reader.
    const bool is_left_to_whole = is_preliminary && cost_of(std::array{site.was.producer()}) < site.cost;
    return finding && !is_left_to_whole ? search.at_real_sizes(effort_, finding->kind) : finding;
  }

  void confirm(const Site& site, std::string_view kind, double share) {
    ++record_.tried;
    ++record_.harmless;
    const std::optional<Region> whole =
        site.is_part() ? runnable_region(site.was, site.tensor, site.stops) : std::nullopt;
    std::optional<Finding> finding = find_within_reach(site, site.region, kind, share, whole.has_value());
    if (finding && whole)
      finding = find_within_reach(site, *whole, finding->kind, std::max(share, least_budget), false);
    if (!finding) return;

    const Region& region = whole ? *whole : site.region;
    Counterexample::Inputs inputs;
    std::vector<std::string> names;
    for (const Tensor source : region.data) {
      inputs.emplace_back(source, finding->values[source]);
      names.push_back(describe(source));
    }
    throw Counterexample(fmt::format("{} changed on {} in {}: {}", describe(region.after.result), finding->kind,
                                     fmt::join(names, " and "), finding->difference),
                         region.before.result, std::move(inputs));
  }

  const Promises& promises_;
  const Trial& trial_;
  Tolerance tolerance_;
  Evaluator old_evaluator_;
  const Evaluator& evaluator_;
  Regions regions_;
  VaryingTensors new_varying_;
  Reach reach_;
  std::vector<Kind> kinds_;
  std::unordered_map<std::size_t, std::size_t> kind_places_;
  Effort effort_;
  Record record_;
};

}  // namespace

void Record::add(const Record& other) {
  for (const auto count :
       {&Record::regions, &Record::tried, &Record::exhausted, &Record::only_move, &Record::alike, &Record::harmless}) {
    this->*count += other.*count;
  }
  for (const auto& [kind, count] : other.inputs) inputs[kind] += count;
}

Value Record::report() const {
  return Value::Map{{"regions", regions},
                    {"tried", tried},
                    {"on_all_values", exhausted},
                    {"differ_harmlessly", harmless},
                    {"like_one_tried", alike},
                    {"only_move_data", only_move},
                    {"not_tried", regions - tried - alike - only_move},
                    {"inputs", Value::Map(inputs.begin(), inputs.end())}};
}

Record hunt_step(const Promises& promises, std::span<const std::pair<Tensor, Tensor>> pairs, const Trial& trial,
                 const Evaluator& evaluator, const Tolerance& tolerance) {
  return Hunt(promises, trial, evaluator, tolerance).run(pairs);
}

}  // namespace tflpipe::hunt
