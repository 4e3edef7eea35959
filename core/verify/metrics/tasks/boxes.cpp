// The task `boxes`: F1 of the boxes that each model finds again in the other, after suppression.

#include <fmt/core.h>

#include <algorithm>

#include "verify/metrics/tasks/detector.h"
#include "verify/metrics/tasks/planes.h"
#include "verify/metrics/tasks/task.h"

namespace tflpipe::metrics {
namespace {

// Apps stop too, and a ruined model may see a box at every anchor.
constexpr std::size_t most_boxes = 300;

float intersection_over_union(const Box& a, const Box& b) {
  if (a.low.x == b.low.x && a.low.y == b.low.y && a.high.x == b.high.x && a.high.y == b.high.y) return 1;
  const auto area = [](Point low, Point high) { return std::max(high.x - low.x, 0.F) * std::max(high.y - low.y, 0.F); };
  const float shared = area({std::max(a.low.x, b.low.x), std::max(a.low.y, b.low.y)},
                            {std::min(a.high.x, b.high.x), std::min(a.high.y, b.high.y)});
  return shared > 0 ? shared / (area(a.low, a.high) + area(b.low, b.high) - shared) : 0;
}

class Boxes final : public Task {
 public:
  Boxes(Graph graph, const TaskWords& words) : detector_(graph, words), picture_(input_picture(graph)) {
    const bool is_blazeface = detector_.layout() == Detector::Layout::BlazeFace;
    threshold_ = static_cast<float>(words.number("threshold", 0, 1).value_or(is_blazeface ? 0.6 : 0.4));
    overlap_ = words.number("overlap", 0, 1).value_or(is_blazeface ? 0.3 : 0.45);
    suppresses_ = words.has("overlap") || !detector_.has_chosen();
    least_iou_ = words.number("iou", 0.01, 1).value_or(0.5);
  }

  std::vector<std::size_t> outputs() const override { return detector_.outputs(); }

  Counts compare(const Answers& answers) const override {
    const bool logits = detector_.gives_logits(answers.expected);
    // A box just over the threshold may fall just under it at the least error, and that is no loss.
    const float lenient = std::max(threshold_ - 0.1F, 0.75F * threshold_);
    auto expected = found(answers.expected, logits, lenient);
    auto actual = found(answers.actual, logits, lenient);
    const std::size_t batch = std::max(expected.size(), actual.size());
    expected.resize(batch);
    actual.resize(batch);
    Counts counts;
    for (std::size_t entry = 0; entry < batch; ++entry) {
      look_for(expected[entry], actual[entry], counts.expected, counts.kept);
      look_for(actual[entry], expected[entry], counts.actual, counts.confirmed);
    }
    return counts;
  }

  TaskScore score(const Counts& counts) const override {
    const char* metric = "boxes found again";
    if (counts.expected + counts.actual == 0)
      return {metric, std::nullopt, fmt::format("neither model finds a box with a score over {:g}", threshold_)};
    const double recall = counts.share_kept().value_or(1);
    const double precision = counts.actual > 0 ? counts.confirmed / counts.actual : 1;
    return {metric, recall * precision > 0 ? 2 * recall * precision / (recall + precision) : 0,
            fmt::format("F1; {} of {} lost, {} new", counts.expected - counts.kept, counts.expected,
                        counts.actual - counts.confirmed)};
  }

  Value view(const Answers& answers, const Outputs& shown) const override {
    auto batch = found(shown, detector_.gives_logits(answers.expected), threshold_);
    batch.resize(1);
    std::vector<Box>& boxes = batch[0];
    const auto is_in_pixels = [](const Box& box) { return std::max(box.high.x, box.high.y) > 2; };
    const bool is_decoded = detector_.layout() <= Detector::Layout::Cxcywh;
    if (!picture_ || !is_decoded || std::ranges::none_of(boxes, is_in_pixels)) return boxes_view(boxes);
    for (Box& box : boxes) {
      for (Point* corner : {&box.low, &box.high})
        *corner = {corner->x / static_cast<float>(picture_->width), corner->y / static_cast<float>(picture_->height)};
    }
    return boxes_view(boxes);
  }

 private:
  std::vector<std::vector<Box>> found(const Outputs& side, bool logits, float threshold) const {
    std::vector<std::vector<Box>> batch = detector_.boxes(side, logits, threshold);
    for (std::vector<Box>& boxes : batch) {
      std::vector<Box> kept;
      for (const Box& box : boxes) {
        const auto hides_it = [&](const Box& better) { return intersection_over_union(box, better) >= overlap_; };
        if (kept.size() < most_boxes && (!suppresses_ || std::ranges::none_of(kept, hides_it))) kept.push_back(box);
      }
      boxes = std::move(kept);
    }
    return batch;
  }

  /// Each of `others` stands for one box at most.
  void look_for(const std::vector<Box>& boxes, std::vector<Box> others, double& sought, double& matched) const {
    for (const Box& box : boxes) {
      if (box.score <= threshold_) break;
      ++sought;
      const auto fit = [&](const Box& other) {
        return other.kind == box.kind ? intersection_over_union(box, other) : 0;
      };
      const auto best = std::ranges::max_element(others, {}, fit);
      if (best == others.end() || !(fit(*best) >= least_iou_)) continue;
      ++matched;
      others.erase(best);
    }
  }

  Detector detector_;
  std::optional<data::PictureLayout> picture_;
  float threshold_;
  double overlap_;
  double least_iou_;
  bool suppresses_;
};

}  // namespace

std::unique_ptr<const Task> boxes_task(Graph graph, const TaskWords& words) {
  return std::make_unique<Boxes>(graph, words);
}

}  // namespace tflpipe::metrics
