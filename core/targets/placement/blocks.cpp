#include "targets/placement/blocks.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tflpipe::placement {
namespace {

std::vector<int> by_first_step(std::span<const Buffer> buffers) {
  std::vector<int> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) { return std::pair(buffers[index].lifetime.first, index); });
  return order;
}

class Welder {
 public:
  Welder(std::span<const Buffer> buffers, std::span<const Sharing> sharings, const Contemporaries& contemporaries)
      : buffers_(buffers),
        contemporaries_(contemporaries),
        as_guest_(buffers.size()),
        members_(buffers.size()),
        positions_(buffers.size()),
        outer_(buffers.size()) {
    for (const Sharing& sharing : sharings) as_guest_[sharing.guest].push_back(sharing);
    for (int buffer = 0; buffer < std::ssize(buffers); ++buffer) {
      members_[buffer] = {buffer};
      positions_[buffer].block = outer_[buffer] = buffer;
    }
    for (const Sharing& sharing : sharings) {
      if (sharing.kind != Sharing::Kind::Trails) try_to_weld(sharing);
    }
  }

  Blocks finish() {
    Blocks result{.blocks = {}, .positions = positions_, .lower_bound = lower_bound()};
    for (const std::vector<int>& members : members_) {
      if (members.empty()) continue;
      std::int64_t start = positions_[members.front()].offset;
      for (const int member : members) start = std::min(start, positions_[member].offset);
      Block block{.lifetime = buffers_[members.front()].lifetime};
      for (const int member : members) {
        const auto& [size, lifetime] = buffers_[member];
        result.positions[member] = {static_cast<int>(result.blocks.size()), positions_[member].offset - start};
        block.size = std::max(block.size, result.positions[member].offset + size);
        block.lifetime = {std::min(block.lifetime.first, lifetime.first), std::max(block.lifetime.last, lifetime.last)};
      }
      result.blocks.push_back(block);
    }
    for (int buffer = 0; buffer < std::ssize(buffers_); ++buffer) {
      const auto [block, offset] = result.positions[buffer];
      for (const int other : contemporaries_[buffer]) {
        const auto [other_block, other_offset] = result.positions[other];
        if (other_block == block) continue;
        const std::int64_t skew = other_offset - offset;
        result.blocks[block].conflicts.push_back({other_block, skew - lead(buffer, other), skew + lead(other, buffer)});
      }
    }
    return result;
  }

 private:
  /// How far below the start of `upper` the start of `lower` must be.
  std::int64_t lead(int lower, int upper) const {
    std::int64_t distance = buffers_[lower].size;
    for (const Sharing& sharing : as_guest_[lower]) {
      if (sharing.kind == Sharing::Kind::Trails && sharing.host == upper)
        distance = std::min(distance, -sharing.offset);
    }
    return distance;
  }

  bool is_offered(int guest, int host, std::int64_t offset) const {
    return std::ranges::any_of(as_guest_[guest],
                               [&](const Sharing& s) { return s.host == host && s.offset == offset; });
  }

  bool may_lie(int buffer, int other, std::int64_t distance) const {
    return -distance >= lead(buffer, other) || distance >= lead(other, buffer) || is_offered(buffer, other, distance) ||
           is_offered(other, buffer, -distance);
  }

  int outermost(int buffer) {
    while (outer_[buffer] != buffer) buffer = outer_[buffer] = outer_[outer_[buffer]];
    return buffer;
  }

  void try_to_weld(const Sharing& sharing) {
    int moved = positions_[sharing.guest].block;
    int kept = positions_[sharing.host].block;
    if (moved == kept) return;
    std::int64_t shift = positions_[sharing.host].offset + sharing.offset - positions_[sharing.guest].offset;
    if (members_[moved].size() > members_[kept].size()) {
      std::swap(moved, kept);
      shift = -shift;
    }

    const bool nests = sharing.kind == Sharing::Kind::Inside && outer_[sharing.guest] == sharing.guest;
    const auto contents = [&](int buffer) {
      const int outer = outermost(buffer);
      return nests && outer == sharing.guest ? outermost(sharing.host) : outer;
    };
    for (const int member : members_[moved]) {
      for (const int other : contemporaries_[member]) {
        if (positions_[other].block != kept || contents(member) == contents(other)) continue;
        if (!may_lie(member, other, positions_[member].offset + shift - positions_[other].offset)) return;
      }
    }

    if (nests) outer_[sharing.guest] = sharing.host;
    for (const int member : std::exchange(members_[moved], {})) {
      positions_[member] = {kept, positions_[member].offset + shift};
      members_[kept].push_back(member);
    }
  }

  /// The bytes that the buffers need together, if blocks could slide through one another's gaps.
  std::int64_t load(std::vector<int>& live, int step) const {
    std::ranges::sort(live, {},
                      [&](int index) { return std::pair(positions_[index].block, positions_[index].offset); });
    std::int64_t bytes = 0;
    Blocks::Position reached{.block = -1};
    for (const int buffer : live) {
      const auto [block, offset] = positions_[buffer];
      const std::int64_t size = buffers_[buffer].size;
      if (block != reached.block || offset > reached.offset) reached = {block, offset};
      bytes += std::max<std::int64_t>(offset + size - reached.offset, 0);
      reached.offset = std::max(reached.offset, offset + size);

      std::int64_t saved = 0;
      for (const Sharing& sharing : as_guest_[buffer]) {
        const Buffer& host = buffers_[sharing.host];
        if (positions_[sharing.host].block == block || !host.lifetime.contains(step)) continue;
        saved = std::max(saved, std::min(size - lead(buffer, sharing.host), host.size));
      }
      bytes -= saved;
    }
    return bytes;
  }

  std::int64_t lower_bound() const {
    std::int64_t bound = 0;
    std::vector<int> live;
    const std::vector<int> order = by_first_step(buffers_);
    for (auto next = order.begin(); next != order.end();) {
      const int step = buffers_[*next].lifetime.first;
      std::erase_if(live, [&](int buffer) { return buffers_[buffer].lifetime.last < step; });
      while (next != order.end() && buffers_[*next].lifetime.first == step) live.push_back(*next++);
      bound = std::max(bound, load(live, step));
    }
    return bound;
  }

  std::span<const Buffer> buffers_;
  const Contemporaries& contemporaries_;
  std::vector<std::vector<Sharing>> as_guest_;
  /// By block. A block has the number of one of its buffers.
  std::vector<std::vector<int>> members_;
  std::vector<Blocks::Position> positions_;
  /// A buffer that this one has been welded inside of, or itself.
  std::vector<int> outer_;
};

}  // namespace

std::optional<Contemporaries> find_contemporaries(std::span<const Buffer> buffers, std::int64_t max_pairs) {
  Contemporaries contemporaries(buffers.size());
  const std::vector<int> order = by_first_step(buffers);
  for (auto earlier = order.begin(); earlier != order.end(); ++earlier) {
    const int last = buffers[*earlier].lifetime.last;
    for (auto later = earlier + 1; later != order.end() && buffers[*later].lifetime.first <= last; ++later) {
      if (--max_pairs < 0) return std::nullopt;
      contemporaries[*earlier].push_back(*later);
      contemporaries[*later].push_back(*earlier);
    }
  }
  return contemporaries;
}

Blocks weld(std::span<const Buffer> buffers, std::span<const Sharing> sharings, const Contemporaries& contemporaries) {
  return Welder(buffers, sharings, contemporaries).finish();
}

}  // namespace tflpipe::placement
