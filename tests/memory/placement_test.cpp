#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "targets/placement/solve.h"
#include "targets/placement/validate.h"
#include "transform/schedule.h"

namespace tflpipe::placement {
namespace {

using enum Sharing::Kind;
using Offsets = std::vector<std::int64_t>;

std::vector<Buffer> random_buffers(std::minstd_rand& random, int count) {
  std::vector<Buffer> buffers(count);
  for (Buffer& buffer : buffers) {
    const int first = static_cast<int>(random() % count) - 1;
    buffer = {static_cast<std::int64_t>(1 + (random() % 9)), {first, first + static_cast<int>(random() % 4)}};
  }
  return buffers;
}

/// Each buffer in turn at the lowest free offset, found by trying them all.
Placement first_fit(const std::vector<Buffer>& buffers, const std::vector<int>& order) {
  Placement placement{Offsets(buffers.size(), unplaced)};
  for (const int index : order) {
    std::int64_t offset = 0;
    const auto is_in_the_way = [&](int other) {
      const std::int64_t start = placement.offsets[other];
      return start != unplaced && buffers[other].lifetime.overlaps(buffers[index].lifetime) &&
             start < offset + buffers[index].size && offset < start + buffers[other].size;
    };
    while (std::ranges::any_of(order, is_in_the_way)) ++offset;
    placement.offsets[index] = offset;
    placement.size = std::max(placement.size, offset + buffers[index].size);
  }
  return placement;
}

std::vector<int> indices(std::size_t count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

TEST(Greedy, PlacesTheLargestFirstAndAmongEqualsTheLater) {
  std::minstd_rand random;
  for (int round = 0; round < 100; ++round) {
    const std::vector<Buffer> buffers = random_buffers(random, 1 + round);
    std::vector<int> order = indices(buffers.size());
    std::ranges::sort(order, std::greater(), [&](int index) { return std::pair(buffers[index].size, index); });
    ASSERT_EQ(place_greedily(buffers).offsets, first_fit(buffers, order).offsets) << round;
  }
}

TEST(Greedy, FitsTheOthersAroundFixedBuffers) {
  const std::vector<Buffer> buffers{{4, {0, 1}}, {8, {1, 2}}, {3, {1, 1}}, {8, {3, 3}}};
  EXPECT_EQ(place_greedily(buffers, Offsets{3}).offsets, (Offsets{3, 7, 0, 0}));
}

TEST(Greedy, StacksVeryManyContemporaries) {
  const Problem problem{std::vector(100'000, Buffer{16, {0, 5}})};
  EXPECT_EQ(place_tightly(problem).size, 1'600'000);
}

TEST(Tight, FindsTheOptimumOfSmallProblems) {
  std::minstd_rand random;
  for (int round = 0; round < 40; ++round) {
    const Problem problem{random_buffers(random, 6)};
    // Some order's first fit is optimal: that of the optimum's own offsets.
    std::vector<int> order = indices(6);
    std::int64_t optimum = first_fit(problem.buffers, order).size;
    while (std::ranges::next_permutation(order).found)
      optimum = std::min(optimum, first_fit(problem.buffers, order).size);
    ASSERT_EQ(place_tightly(problem, 100'000).size, optimum) << round;
  }
}

TEST(Tight, BeatsGreedyOnAChain) {
  const Problem problem{{{3, {0, 1}}, {2, {1, 2}}, {2, {2, 3}}, {4, {3, 4}}}};
  EXPECT_EQ(place_greedily(problem.buffers).size, 8);
  EXPECT_EQ(place_tightly(problem).size, 6);
}

TEST(Tight, TakesUpEachKindOfSharing) {
  EXPECT_EQ(place_tightly({{{8, {0, 1}}, {8, {1, 2}}}, {{Replaces, 1, 0, 0}}}).size, 8);
  EXPECT_EQ(place_tightly({{{8, {0, 1}}, {8, {1, 2}}}, {{Trails, 1, 0, -3}}}).size, 11);
  EXPECT_EQ(place_tightly({{{8, {0, 2}}, {5, {1, 3}}, {5, {2, 4}}}, {{Inside, 1, 0, 0}, {Inside, 2, 0, 3}}}).size, 8);
}

TEST(Tight, DoesNotReplaceAViewWhoseHostLivesOn) {
  EXPECT_EQ(place_tightly({{{8, {0, 3}}, {8, {1, 2}}, {8, {2, 3}}}, {{Inside, 1, 0, 0}, {Replaces, 2, 1, 0}}}).size,
            16);
}

TEST(Tight, IsValidUnderRandomSharings) {
  std::minstd_rand random;
  for (int round = 0; round < 300; ++round) {
    Problem problem{random_buffers(random, 20)};
    for (int count = 0; count < 60; ++count) {
      const auto kind = static_cast<Sharing::Kind>(random() % 3);
      const int guest = static_cast<int>(random() % 20);
      const int host = static_cast<int>(random() % 20);
      const std::int64_t room = problem.buffers[host].size - problem.buffers[guest].size;
      if (guest == host || !problem.buffers[guest].lifetime.overlaps(problem.buffers[host].lifetime)) continue;
      if (kind == Inside && room >= 0) problem.sharings.push_back({kind, guest, host, room / 2});
      if (kind != Inside) problem.sharings.push_back({kind, guest, host, kind == Trails ? -1 : 0});
    }
    const Placement placement = place_tightly(problem, 20'000);
    ASSERT_FALSE(find_collision(problem, placement)) << round;
    ASSERT_LE(placement.size, place_greedily(problem.buffers).size);
  }
}

TEST(Validator, AllowsExactlyWhatIsOffered) {
  const auto collides = [](std::vector<Sharing> sharings, Offsets offsets) {
    const Problem problem{{{8, {0, 1}}, {4, {1, 2}}, {4, {2, 3}}}, std::move(sharings)};
    return find_collision(problem, {std::move(offsets), 16}).has_value();
  };
  EXPECT_FALSE(collides({}, {0, 8, 0}));
  EXPECT_TRUE(collides({}, {0, 7, 0}));
  EXPECT_TRUE(collides({}, {0, 13, 0}));
  EXPECT_FALSE(collides({{Replaces, 1, 0, 0}}, {0, 0, 4}));
  EXPECT_TRUE(collides({{Replaces, 1, 0, 0}}, {1, 0, 4}));
  EXPECT_FALSE(collides({{Trails, 1, 0, -2}}, {3, 0, 4}));
  EXPECT_TRUE(collides({{Trails, 1, 0, -2}}, {1, 0, 4}));
  EXPECT_FALSE(collides({{Inside, 1, 0, 1}, {Inside, 2, 0, 2}}, {0, 1, 2}));
  EXPECT_TRUE(collides({{Inside, 1, 0, 1}, {Inside, 2, 0, 2}}, {0, 1, 3}));
}

/// Value 0 is the input, and task `i` writes value `i + 1`.
Workload random_workload(std::minstd_rand& random, int count) {
  Workload workload{{{4}}, {}};
  for (int index = 0; index < count; ++index) {
    Task task{.writes = {index + 1}, .scratch = static_cast<std::int64_t>(random() % 3)};
    for (int value = 0; value <= index; ++value) {
      if (random() % 3 != 0) continue;
      task.reads.push_back(value);
      if (value > 0) task.after.push_back(value - 1);
    }
    workload.tasks.push_back(task);
    workload.values.push_back({static_cast<std::int64_t>(1 + (random() % 20)), random() % 5 == 0});
  }
  return workload;
}

bool keeps_dependencies(const Workload& workload, const std::vector<int>& order) {
  std::vector<bool> done(order.size());
  for (const int task : order) {
    if (!std::ranges::all_of(workload.tasks[task].after, [&](int earlier) { return done[earlier]; })) return false;
    done[task] = true;
  }
  return true;
}

TEST(Schedule, CountsWhatLivesAtEachTask) {
  const Workload workload{{{1}, {10}, {2}, {20}, {3, true}},
                          {{{0}, {1}}, {{0}, {3}}, {{1}, {2}, {0}}, {{2, 3}, {4}, {1, 2}}}};
  EXPECT_EQ(peak_of(workload, std::vector{0, 1, 2, 3}), 10 + 20 + 2);
  EXPECT_EQ(peak_of(workload, std::vector{0, 2, 1, 3}), 2 + 20 + 3);
}

TEST(Schedule, FindsTheOptimumOfSmallGraphs) {
  std::minstd_rand random;
  for (int round = 0; round < 40; ++round) {
    const Workload workload = random_workload(random, 7);
    std::vector<int> order = indices(7);
    std::int64_t optimum = peak_of(workload, order);
    while (std::ranges::next_permutation(order).found) {
      if (keeps_dependencies(workload, order)) optimum = std::min(optimum, peak_of(workload, order));
    }
    const std::vector<int> found = schedule(workload);
    ASSERT_TRUE(std::ranges::is_permutation(found, order) && keeps_dependencies(workload, found)) << round;
    ASSERT_EQ(peak_of(workload, found), optimum) << round;
  }
}

}  // namespace
}  // namespace tflpipe::placement
