#include "transform/schedule.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <random>
#include <tuple>
#include <unordered_set>

namespace tflpipe::placement {
namespace {

/// Both trade time for the chance of a lower peak.
constexpr std::size_t beam_width = 64;
constexpr int max_searches = 8;
/// In tasks looked at; about a third of a second. Past it, the best order so far stands.
constexpr std::int64_t max_effort = 20'000'000;

using TaskSet = std::vector<bool>;

class Scheduler {
 public:
  explicit Scheduler(const Workload& workload)
      : values_(workload.values), tasks_(workload.tasks), readers_(values_.size()), followers_(tasks_.size()) {
    std::vector<bool> is_written(values_.size());
    std::mt19937_64 random;
    for (int task = 0; task < std::ssize(tasks_); ++task) {
      for (const int value : tasks_[task].reads) readers_[value].push_back(task);
      for (const int value : tasks_[task].writes) is_written[value] = true;
      for (const int earlier : tasks_[task].after) {
        if (followers_[earlier].empty() || followers_[earlier].back() != task) followers_[earlier].push_back(task);
      }
      task_keys_.push_back(random());
    }
    for (std::size_t value = 0; value < values_.size(); ++value) {
      if (!is_written[value] && (values_[value].is_result || !readers_[value].empty())) initial_ += values_[value].size;
    }
  }

  std::int64_t peak(std::span<const int> order) {
    TaskSet done(tasks_.size());
    std::int64_t live = initial_;
    std::int64_t peak = initial_;
    for (const int task : order) {
      const Effect effect = effect_of(task, done);
      peak = std::max(peak, live + effect.during);
      live += effect.after;
      done[task] = true;
    }
    return peak;
  }

  std::vector<int> best_order() {
    std::vector<int> best(tasks_.size());
    std::iota(best.begin(), best.end(), 0);
    std::int64_t reached = peak(best);
    const auto offer = [&](const std::vector<int>& order) {
      if (const std::int64_t bytes = peak(order); bytes < reached) std::tie(best, reached) = std::pair(order, bytes);
    };
    offer(on_demand());

    std::int64_t lowest = largest_task();
    for (int round = 0; round < max_searches && lowest < reached; ++round) {
      const std::int64_t limit = round == 0 ? reached - 1 : round == 1 ? lowest : std::midpoint(lowest, reached - 1);
      if (const auto order = search(limit)) offer(*order);
      else lowest = limit + 1;
    }
    return best;
  }

 private:
  /// What a task adds to the live bytes.
  struct Effect {
    std::int64_t during = 0;
    std::int64_t after = 0;
  };
  struct State {
    TaskSet done;
    std::vector<int> ready{};
    std::uint64_t key = 0;
    std::int64_t live = 0;
    /// The entry of `trail_` that led here.
    int step = -1;
  };
  struct Move {
    std::int64_t live;
    int task;
    int from;
    auto operator<=>(const Move&) const = default;
  };
  struct Step {
    int task;
    int previous;
  };

  bool is_last_reader(int task, int value, const TaskSet& done) {
    const auto is_waiting = [&](int reader) {
      ++effort_;
      return reader != task && !done[reader];
    };
    return !values_[value].is_result && std::none_of(readers_[value].rbegin(), readers_[value].rend(), is_waiting);
  }

  Effect effect_of(int index, const TaskSet& done) {
    const Task& task = tasks_[index];
    Effect effect{.during = task.scratch};
    for (const int value : task.writes) {
      effect.during += values_[value].size;
      if (values_[value].is_result || !readers_[value].empty()) effect.after += values_[value].size;
    }
    std::int64_t reused = 0;
    for (const int value : task.reads) {
      if (!is_last_reader(index, value, done)) continue;
      effect.after -= values_[value].size;
      if (std::ranges::count(task.overwrites, value) > 0) reused = values_[value].size;
    }
    effect.during -= reused;
    ++effort_;
    return effect;
  }

  std::int64_t largest_task() const {
    std::int64_t largest = initial_;
    for (const Task& task : tasks_) {
      std::int64_t bytes = task.scratch - (task.overwrites.empty() ? 0 : values_[task.overwrites.front()].size);
      for (const int value : task.reads) bytes += values_[value].size;
      for (const int value : task.writes) bytes += values_[value].size;
      largest = std::max(largest, bytes);
    }
    return largest;
  }

  /// Depth first: each task as late as its first follower allows. The beam is poor at graphs with very many sources.
  std::vector<int> on_demand() const {
    std::vector<int> order;
    TaskSet seen(tasks_.size());
    std::vector<std::pair<int, std::size_t>> path;
    for (int sink = 0; sink < std::ssize(tasks_); ++sink) {
      if (followers_[sink].empty()) path.emplace_back(sink, 0);
      while (!path.empty()) {
        const auto [task, next] = path.back();
        if (next == tasks_[task].after.size()) {
          order.push_back(task);
          path.pop_back();
          continue;
        }
        ++path.back().second;
        const int earlier = tasks_[task].after[next];
        if (!seen[earlier]) path.emplace_back(earlier, 0);
        seen[earlier] = true;
      }
    }
    return order;
  }

  void add_moves(const State& state, int from, std::int64_t limit, std::vector<Move>& moves) {
    const std::size_t first = moves.size();
    for (const int task : state.ready) {
      const Effect effect = effect_of(task, state.done);
      if (state.live + effect.during > limit) continue;
      // Nothing is gained by putting off a task that fits and frees as much as it takes.
      if (effect.after <= 0) moves.resize(first);
      moves.push_back({state.live + effect.after, task, from});
      if (effect.after <= 0) return;
    }
  }

  State after(State state, const Move& move) {
    state.done[move.task] = true;
    std::erase(state.ready, move.task);
    for (const int follower : followers_[move.task]) {
      const std::vector<int>& needed = tasks_[follower].after;
      if (std::all_of(needed.rbegin(), needed.rend(), [&](int task) { return state.done[task]; })) {
        state.ready.push_back(follower);
      }
    }
    effort_ += 4 + std::ssize(state.ready) + (std::ssize(tasks_) / 512);
    trail_.push_back({move.task, state.step});
    state.key ^= task_keys_[move.task];
    state.live = move.live;
    state.step = static_cast<int>(trail_.size()) - 1;
    return state;
  }

  std::optional<std::vector<int>> search(std::int64_t limit) {
    trail_.clear();
    std::vector<State> beam{{.done = TaskSet(tasks_.size()), .live = initial_}};
    for (int task = 0; task < std::ssize(tasks_); ++task) {
      if (tasks_[task].after.empty()) beam.front().ready.push_back(task);
    }
    for (std::size_t finished = 0; finished < tasks_.size(); ++finished) {
      std::vector<Move> moves;
      for (int from = 0; from < std::ssize(beam); ++from) add_moves(beam[from], from, limit, moves);
      if (moves.empty() || effort_ > max_effort) return std::nullopt;
      std::ranges::sort(moves);
      effort_ += 4 * std::ssize(moves);

      std::vector<State> next;
      std::unordered_set<std::uint64_t> keys;
      for (const Move& move : moves) {
        if (next.size() == beam_width) break;
        const State& state = beam[move.from];
        if (keys.insert(state.key ^ task_keys_[move.task]).second) next.push_back(after(state, move));
      }
      beam = std::move(next);
    }
    std::vector<int> order;
    for (int step = beam.front().step; step >= 0; step = trail_[step].previous) order.push_back(trail_[step].task);
    std::ranges::reverse(order);
    return order;
  }

  const std::vector<Workload::Value>& values_;
  const std::vector<Task>& tasks_;
  std::vector<std::vector<int>> readers_;
  std::vector<std::vector<int>> followers_;
  /// A set of tasks is known by the exclusive or of their keys.
  std::vector<std::uint64_t> task_keys_;
  std::vector<Step> trail_;
  std::int64_t initial_ = 0;
  std::int64_t effort_ = 0;
};

}  // namespace

std::int64_t peak_of(const Workload& workload, std::span<const int> order) { return Scheduler(workload).peak(order); }

std::vector<int> schedule(const Workload& workload) { return Scheduler(workload).best_order(); }

}  // namespace tflpipe::placement
