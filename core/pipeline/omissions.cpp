#include "pipeline/omissions.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace tflpipe {
namespace {

constexpr int most_runs = 16;

/// The ids of a graph and an operator, which both models of a step share.
using Place = std::pair<int, int>;
using Suspects = std::map<Place, const Gap*>;

Suspects operators_of(const std::vector<Gap>& gaps) {
  Suspects suspects;
  for (const Gap& gap : gaps) {
    for (const Op op : gap.ops) suspects.emplace(Place(op.graph().id(), op.id()), &gap);
  }
  return suspects;
}

/// Adds the operators that tensors of only one model join to them.
Suspects with_surroundings(const std::vector<Gap>& gaps, const ModelChange& change) {
  Suspects suspects;
  std::unordered_set<Op> seen;
  for (const Gap& gap : gaps) {
    for (std::vector<Op> pending = gap.ops; !pending.empty();) {
      const Op op = pending.back();
      pending.pop_back();
      if (!op || !seen.insert(op).second) continue;
      suspects.emplace(Place(op.graph().id(), op.id()), &gap);
      pending.push_back(change.before().counterpart(op));
      pending.push_back(change.after().counterpart(op));
      const auto is_inner = [&](Tensor tensor) {
        return tensor && !(change.before().counterpart(tensor) && change.after().counterpart(tensor));
      };
      for (const Tensor input : op.inputs()) pending.push_back(is_inner(input) ? input.producer() : Op{});
      for (const Tensor output : op.outputs()) {
        for (const Use& use : is_inner(output) ? output.uses() : std::vector<Use>{}) pending.push_back(use.op);
      }
    }
  }
  return suspects;
}

const Gap* gap_at(const Firings::Firing& firing, const Suspects& suspects) {
  std::vector<int> ids = firing.edited;
  ids.push_back(firing.offered);
  for (const int id : ids) {
    if (const auto found = suspects.find({firing.site.graph, id}); found != suspects.end()) return found->second;
  }
  return nullptr;
}

}  // namespace

bool can_do_without_changes(const detail::StepState& state) {
  const Fidelity fidelity = state.claims.fidelity;
  return state.used_driver && state.pass.rewrites.size() > 1 && state.products.empty() &&
         (fidelity == Fidelity::Exact || fidelity == Fidelity::Close);
}

bool Omissions::widen(const std::vector<Gap>& gaps, const detail::StepState& state, const ModelChange& change) {
  const std::size_t gaps_before = std::exchange(gaps_before_trial_, 0);
  const bool has_place = std::ranges::any_of(gaps, [](const Gap& gap) { return !gap.ops.empty(); });
  if (has_place && ++runs_ < most_runs) {
    // If these have stepped in for a rewrite that is on trial, that one was to blame too.
    if (withhold_firings(gaps, state.firings, change)) return true;
    if (gaps_before > 0 && gaps.size() >= gaps_before) rewrites_.pop_back();
    if (withhold_rewrites(gaps, state)) return true;
  }
  whole_step_ = {{}, {}, gaps.front().reason};
  return false;
}

bool Omissions::withhold_firings(const std::vector<Gap>& gaps, const Firings& firings, const ModelChange& change) {
  const std::size_t before = sites_.size();
  for (const bool is_wide : {false, true}) {
    const Suspects suspects = is_wide ? with_surroundings(gaps, change) : operators_of(gaps);
    for (const Firings::Firing& firing : firings.all()) {
      const Gap* gap = gap_at(firing, suspects);
      if (gap == nullptr) continue;
      const Firings::Site& site = firing.site;
      const Op origin = site.origin < 0 ? Op{} : change.before().graph(site.graph).op(site.origin);
      sites_.emplace(site, Omission{site.rewrite, origin ? describe(origin) : "", gap->reason});
    }
    if (sites_.size() > before) return true;
  }
  return false;
}

// Each is tried alone, and then all together.
bool Omissions::withhold_rewrites(const std::vector<Gap>& gaps, const detail::StepState& state) {
  std::map<std::string, int, std::less<>> by_hand = state.fired;
  for (const Firings::Firing& firing : state.firings.all()) --by_hand[firing.site.rewrite];
  for (const auto& [rewrite, count] : by_hand) {
    if (count <= 0 || !rewrites_tried_.insert(rewrite).second) continue;
    rewrites_.push_back({rewrite, {}, gaps.front().reason});
    gaps_before_trial_ = gaps.size();
    return true;
  }
  const auto withheld = rewrites();
  for (const std::string& rewrite : rewrites_tried_) {
    if (!withheld.contains(rewrite)) rewrites_.push_back({rewrite, {}, gaps.front().reason});
  }
  return rewrites_.size() > withheld.size();
}

std::set<Firings::Site> Omissions::sites() const {
  std::set<Firings::Site> sites;
  for (const auto& [site, omission] : sites_) sites.insert(site);
  return sites;
}

std::set<std::string, std::less<>> Omissions::rewrites() const {
  std::set<std::string, std::less<>> names;
  for (const Omission& omission : rewrites_) names.insert(omission.rewrite);
  return names;
}

std::vector<Omissions::Omission> Omissions::all() const {
  if (whole_step_) return {*whole_step_};
  std::vector<Omission> all = rewrites_;
  for (const auto& [site, omission] : sites_) all.push_back(omission);
  return all;
}

Value::List Omissions::report(const std::string& pass) const {
  Value::List entries;
  for (const auto& [rewrite, op, reason] : all())
    entries.emplace_back(Value::Map{{"pass", pass}, {"rewrite", rewrite}, {"op", op}, {"reason", reason}});
  return entries;
}

std::vector<std::string> Omissions::warnings(const std::string& pass) const {
  const std::vector<Omission> omissions = all();
  if (omissions.empty()) return {};
  const auto& [rewrite, op, reason] = omissions.front();
  const std::string what = whole_step_ ? "all its changes" : op.empty() ? rewrite : rewrite + " at " + op;
  const std::string others =
      omissions.size() > 1 ? fmt::format(" (the report lists {} more)", omissions.size() - 1) : "";
  return {
      fmt::format("{} left out {}{}, which could not be checked: {}. --set verify.require=partial keeps such changes",
                  pass, what, others, reason)};
}

}  // namespace tflpipe
