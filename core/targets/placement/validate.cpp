#include "targets/placement/validate.h"

#include <algorithm>
#include <map>
#include <set>

namespace tflpipe::placement {
namespace {

/// The sharings that a placement has taken up.
class Permissions {
 public:
  Permissions(const Problem& problem, const Placement& placement) {
    for (const auto& [kind, guest, host, offset] : problem.sharings) {
      const std::int64_t distance = placement.offsets[guest] - placement.offsets[host];
      if (kind == Sharing::Kind::Trails ? distance > offset : distance != offset) continue;
      pairs_.insert(std::minmax(guest, host));
      if (kind == Sharing::Kind::Inside) hosts_[guest].push_back(host);
    }
  }

  bool allow(int a, int b) const {
    if (pairs_.contains(std::minmax(a, b))) return true;
    const std::set<int> around_a = surroundings(a);
    return std::ranges::any_of(surroundings(b), [&](int buffer) { return around_a.contains(buffer); });
  }

 private:
  /// The buffer and all that it lies inside.
  std::set<int> surroundings(int buffer) const {
    std::set<int> found;
    for (std::vector<int> open{buffer}; !open.empty();) {
      const int next = open.back();
      open.pop_back();
      const auto hosts = hosts_.find(next);
      if (!found.insert(next).second || hosts == hosts_.end()) continue;
      open.insert(open.end(), hosts->second.begin(), hosts->second.end());
    }
    return found;
  }

  std::set<std::pair<int, int>> pairs_;
  std::map<int, std::vector<int>> hosts_;
};

}  // namespace

std::optional<Collision> find_collision(const Problem& problem, const Placement& placement) {
  const auto begin = [&](int buffer) { return placement.offsets.at(buffer); };
  const auto end = [&](int buffer) { return begin(buffer) + problem.buffers[buffer].size; };

  std::multimap<int, int> births;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (begin(buffer) < 0 || end(buffer) > placement.size) return Collision{buffer, buffer};
    births.emplace(problem.buffers[buffer].lifetime.first, buffer);
  }

  const Permissions permissions(problem, placement);
  std::vector<int> live;
  for (const auto& birth : births) {
    const int buffer = birth.second;
    std::erase_if(live, [&](int other) { return problem.buffers[other].lifetime.last < birth.first; });
    for (const int other : live) {
      const bool share_bytes = std::max(begin(buffer), begin(other)) < std::min(end(buffer), end(other));
      if (share_bytes && !permissions.allow(buffer, other)) return Collision{buffer, other};
    }
    live.push_back(buffer);
  }
  return std::nullopt;
}

}  // namespace tflpipe::placement
