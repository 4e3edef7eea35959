// ONNX's own operator does the work, unless a box that it takes shares its score with another or has no area. LiteRT
// keeps its candidates in a std::priority_queue, whose shuffling then decides, and it puts a taken box back to be
// suppressed by itself, which an empty one never is. For those inputs the graph goes through the same steps.

#include "ops/suppression.h"

#include <cmath>
#include <limits>

namespace tflpipe::onnx {
namespace {

Term scalar_of(Network& net, Wire x) { return {net, net.reshape(x, {})}; }
Term size_of(Term x) { return x.apply("Size"); }
Term count_of(Term conditions) { return conditions.as(DType::Int64).apply("ReduceSum", {{"keepdims", 0}}); }

Term joined(Network& net, const Wires& vectors) { return {net, net.add("Concat", vectors, {{"axis", 0}})}; }

/// The binary heap of GCC's library. Slots hold boxes and count from 1; slot 0 holds one that beats all.
class Heap {
 public:
  explicit Heap(Term scores)
      : net_(scores.net()),
        unbeaten_(size_of(scores)),
        scores_(joined(net_, {scores, net_.unsqueeze(net_.scalar(std::numeric_limits<float>::infinity()), {0})})) {}

  Term empty_slots(Term capacity) const { return unbeaten_.with("Expand", net_.unsqueeze(capacity + 2, {0})); }

  /// Puts a box in an empty slot, from where it rises past each lower one.
  Term push(Term slots, Term slot, Term box) const {
    const Term path = path_from(slot);
    const Term own = slots[path];
    const Term parents = slots[path / 2];
    const Term score = scores_[box];
    const Term is_reached = path.equals(slot) | (scores_[own] < score);
    const Term unless_passed = is_reached.choose(box, own);
    return written(slots, path, (scores_[parents] < score).choose(parents, unless_passed));
  }

  /// The gap at the top sinks to a leaf along the higher children, and the last box is pushed there.
  Term pop(Term slots, Term size) const {
    const auto has_child = [&](Wires& gap) -> Wire { return term(gap[0]) * 2 < size; };
    const auto sink = [&](const Wires& gap) {
      const Term left = term(gap[0]) * 2;
      const Term right = left + 1;
      const Term left_score = scores_[slots[left]];
      const Term is_lower = scores_[slots[right]] < left_score;
      return Wires{(is_lower | right.equals(size)).choose(left, right)};
    };
    const Term leaf = scalar_of(net_, net_.loop({size.like(1)}, has_child, sink)[0]);
    const Term path = path_from(leaf);
    const Term raised = (path > 1).choose(slots[path], unbeaten_);
    return push(written(slots, path / 2, raised), leaf, slots[size]);
  }

 private:
  Term term(Wire wire) const { return {net_, wire}; }

  /// A slot, its ancestors, and then zeros.
  Term path_from(Term slot) const {
    Ints divisors;
    for (int level = 0; level < 31; ++level) divisors.push_back(std::int64_t{1} << level);
    return slot / net_.ints(divisors);
  }

  Term written(Term slots, Term places, Term boxes) const {
    return term(net_.add("ScatterElements", {slots, places, boxes}));
  }

  Network& net_;
  Term unbeaten_;
  Term scores_;
};

/// Boxes [n, 4], each given by two opposite corners.
struct Boxes {
  explicit Boxes(Term corners) : low(corner(corners, "Min")), high(corner(corners, "Max")) {}

  static Term corner(Term corners, const char* type) {
    const Wires ends = corners.net().add(2, "Split", {corners}, {{"axis", 1}});
    return Term(corners.net(), ends[0]).with(type, ends[1]);
  }
  static Term area_of(Term sides) { return sides.apply("ReduceProd", {{"axes", Ints{1}}, {"keepdims", 0}}); }
  Term area() const { return area_of(high - low); }

  /// Intersection over union. It is NaN for two empty boxes, which so reaches no threshold.
  Term overlap(const Boxes& other) const {
    const Term top = high.with("Min", other.high);
    const Term shared = area_of((top - low.with("Max", other.low)).apply("Relu"));
    const Term own = area();
    return shared / (own + other.area() - shared);
  }

  Term low;
  Term high;
};

Wire suppress_with_heap(const Suppression& given) {
  Network& net = given.boxes.net();
  const auto term = [&](Wire wire) { return Term(net, wire); };
  const Term candidates = term(net.reshape((given.scores > given.min_score).apply("NonZero"), {-1}));
  const Term count = size_of(candidates);
  const Term limit = count.with("Min", given.most);
  const Heap heap(given.scores);

  enum : std::uint8_t { Slots, Size, Taken };
  const auto is_incomplete = [&](Wires& now) -> Wire { return term(now[Size]) < count; };
  const auto add_candidate = [&](const Wires& now) {
    const Term size = scalar_of(net, now[Size]);
    const Term next = size + 1;
    return Wires{heap.push(term(now[Slots]), next, candidates[size]), next};
  };
  const Wire filled = net.loop({heap.empty_slots(count), count.like(0)}, is_incomplete, add_candidate)[Slots];

  const auto wants_more = [&](Wires& now) -> Wire {
    const Term has_room = size_of(term(now[Taken])) < limit;
    return has_room & (term(now[Size]) > 0);
  };
  const auto try_best = [&](const Wires& now) {
    const Term size = scalar_of(net, now[Size]);
    const Term best = term(now[Slots])[net.ints({1})];
    const Term rest = heap.pop(term(now[Slots]), size);
    const Boxes taken(given.boxes[now[Taken]]);
    const Term survives = count_of(taken.overlap(Boxes(given.boxes[best])) >= given.max_overlap).equals(0);
    const Term gain = survives.as(DType::Int64);
    return Wires{survives.choose(heap.push(rest, size, best), rest), size - 1 + gain,
                 joined(net, {now[Taken], best.with("Tile", net.unsqueeze(gain, {0}))})};
  };
  const Wire none = net.add("Slice", {candidates, net.ints({0}), net.ints({0})});
  return net.loop({filled, count, none}, wants_more, try_best)[Taken];
}

}  // namespace

Wire suppress(const Suppression& given) {
  Network& net = given.boxes.net();
  // LiteRT suppresses from the threshold on, and ONNX only above it. So at 0 the first box suppresses all others.
  Suppression limited = given;
  const Term at_most_one = given.most.with("Min", 1);
  limited.most = (given.max_overlap > 0).choose(given.most, at_most_one);
  const Wires inputs{net.unsqueeze(given.boxes, {0}), net.unsqueeze(given.scores, {0, 1}),
                     net.unsqueeze(limited.most, {0}), given.max_overlap * net.scalar(std::nextafter(1.0F, 0.0F)),
                     given.min_score};
  const Term taken = Term(net, net.add("NonMaxSuppression", inputs)).with("Gather", net.integer(2), {{"axis", 1}});

  const Term same_scores = count_of(given.scores.equals(net.unsqueeze(given.scores[taken], {1})));
  const Term empty_boxes = count_of(Boxes(given.boxes[taken]).area() <= 0);
  const Term doubts = same_scores + empty_boxes;
  return net.branch(
      doubts > size_of(taken), [&] { return Wires{net.reshape(suppress_with_heap(limited), {-1})}; },
      [&] { return Wires{taken}; })[0];
}

}  // namespace tflpipe::onnx
