#include "verify/metrics/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace tflpipe::metrics {
namespace {

using Members = std::vector<std::size_t>;

// Values this many times smaller than their neighbours lose three of eight bits to them.
constexpr double unlike_factor = 8;
// Below this share of the output's size lies the rounding of float32 sums.
constexpr double dust = 1e-5;
// Fewer values do not show how large an index's values are.
constexpr double fewest_values = 8;
constexpr std::int64_t longest_channel_axis = 4096;

void accumulate(std::vector<Energy>& total, const std::vector<Energy>& more) {
  total.resize(std::max(total.size(), more.size()));
  for (std::size_t index = 0; index < more.size(); ++index) total[index] += more[index];
}

Energy sum_of(const std::vector<Energy>& energies, const Members& members) {
  Energy sum;
  for (const std::size_t member : members) sum += energies[member];
  return sum;
}

/// Sorts by size, and cuts wherever one member is far smaller than the next. The loudest group comes last.
std::vector<Members> split_at_gaps(const std::vector<Energy>& energies, Members members) {
  const auto size_of = [&](std::size_t member) { return energies[member].rms(); };
  std::ranges::stable_sort(members, {}, size_of);
  std::vector<Members> groups;
  for (const std::size_t member : members) {
    if (groups.empty() || size_of(member) > unlike_factor * size_of(groups.back().back())) groups.emplace_back();
    groups.back().push_back(member);
  }
  for (Members& group : groups) std::ranges::sort(group);
  return groups;
}

std::string indices_text(const Members& members) {
  if (members.size() == 1) return std::to_string(members[0]);
  if (members.back() - members[0] + 1 == members.size()) return fmt::format("{} to {}", members[0], members.back());
  return fmt::format("{} and {} more indices", members[0], members.size() - 1);
}

}  // namespace

void PartTally::add(const OutputForm& form, const Array& expected, const Array& actual, std::span<const float> usual) {
  const std::span<const float> wanted = expected.view<float>();
  const std::span<const float> got = actual.view<float>();
  if (wanted.size() != got.size() || wanted.empty()) {
    whole_ += Energy::between(wanted, got);
    return;
  }
  const auto add_to = [&](const auto& energy_at) {
    for (std::size_t i = 0; i < wanted.size(); ++i) energy_at(i).add(wanted[i], got[i], usual.empty() ? 0 : usual[i]);
  };
  add_to([&](std::size_t) -> Energy& { return whole_; });

  // A batch repeats the stored pattern.
  if (const std::size_t period = form.source_of.size(); period > 0 && wanted.size() % period == 0) {
    by_source_.resize(form.sources.size());
    add_to([&](std::size_t i) -> Energy& { return by_source_[form.source_of[i % period]]; });
    return;
  }
  const Shape& shape = expected.shape();
  for (const int axis : std::set{shape.rank() - 1, std::min(1, shape.rank() - 1)}) {
    if (axis < 0 || shape[axis] < 2 || shape[axis] > longest_channel_axis) continue;
    std::vector<Energy>& energies = by_index_[{axis, shape[axis]}];
    energies.resize(shape[axis]);
    const std::size_t run = axis == shape.rank() - 1 ? 1 : wanted.size() / shape[0] / shape[1];
    add_to([&](std::size_t i) -> Energy& { return energies[i / run % energies.size()]; });
  }
}

PartTally& PartTally::operator+=(const PartTally& other) {
  whole_ += other.whole_;
  accumulate(by_source_, other.by_source_);
  for (const auto& [axis, energies] : other.by_index_) accumulate(by_index_[axis], energies);
  return *this;
}

// Like sources, such as the scores of each level of a detector or the steps of a sequence, are one part.
std::vector<Part> PartTally::parts_by_source(const OutputForm& form) const {
  std::map<std::pair<OpCode, std::int64_t>, Members> kinds;
  for (std::size_t index = 0; index < by_source_.size(); ++index) {
    if (by_source_[index].count > 0)
      kinds[{form.sources[index].producer, form.sources[index].channels}].push_back(index);
  }
  std::vector<Part> parts;
  for (const auto& [kind, members] : kinds) {
    const bool is_probability = form.sources[members[0]].is_probability();
    for (const Members& group : is_probability ? std::vector<Members>{members} : split_at_gaps(by_source_, members)) {
      const Energy energy = sum_of(by_source_, group);
      const std::string others = group.size() > 1 ? fmt::format(" and {} like it", group.size() - 1) : "";
      parts.push_back(
          {"from " + form.sources[group[0]].name + others, energy, is_probability && energy.peak < least_threshold});
    }
  }
  return parts;
}

std::vector<Part> PartTally::parts_by_size() const {
  std::vector<Part> parts;
  for (const auto& [axis, energies] : by_index_) {
    // An index that is mostly zero, as behind a RELU, has no size of its own.
    Members members(energies.size());
    std::iota(members.begin(), members.end(), 0);
    std::erase_if(members, [&energies = energies](std::size_t index) {
      return energies[index].count < fewest_values || 2 * energies[index].nonzero < energies[index].count;
    });
    const std::vector<Members> groups = split_at_gaps(energies, members);
    if (groups.size() < 2) continue;
    for (const Members& group : groups)
      parts.push_back({fmt::format("at {} of axis {}", indices_text(group), axis.first), sum_of(energies, group)});
  }
  return parts;
}

std::vector<Part> PartTally::parts(const OutputForm& form) const {
  const bool is_probability = std::ranges::all_of(form.sources, &Source::is_probability);
  std::vector<Part> parts = parts_by_source(form);
  if (by_source_.empty() && !is_probability) parts = parts_by_size();
  std::erase_if(parts, [&](const Part& part) { return part.energy.rms() < dust * whole_.rms(); });
  if (parts.size() == 1) parts.clear();
  // The whole also holds what no part does, such as results of another size.
  const auto is_better = [&](const Part& part) { return part.energy.decibels() > whole_.decibels(); };
  if (std::ranges::all_of(parts, is_better))
    parts.push_back({"", whole_, is_probability && whole_.peak < least_threshold});
  return parts;
}

}  // namespace tflpipe::metrics
