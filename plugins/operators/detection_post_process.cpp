// TFLite_Detection_PostProcess, the last step of an SSD detector: decodes boxes against their anchors, and keeps the
// best that do not overlap. Inputs: encodings [1, boxes, 4+], scores [1, boxes, classes], anchors [boxes, 4].

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "format/custom_options.h"
#include "operators.h"
#include "tflpipe/error.h"

namespace tflpipe::operators {
namespace {

using DetectionOptions = custom_ops::Detection;

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  float area() const { return std::max(bottom - top, 0.0F) * std::max(right - left, 0.0F); }
};

/// Intersection over union.
float overlap(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) return 0;
  const Box both{std::max(a.top, b.top), std::max(a.left, b.left), std::min(a.bottom, b.bottom),
                 std::min(a.right, b.right)};
  return both.area() / (a.area() + b.area() - both.area());
}

/// Both are centre y, centre x, height, width.
Box decode(const float* encoding, const float* anchor, const DetectionOptions& options) {
  const auto y = static_cast<float>((double{encoding[0]} / options.y_scale * anchor[2]) + anchor[0]);
  const auto x = static_cast<float>((double{encoding[1]} / options.x_scale * anchor[3]) + anchor[1]);
  const auto half_height = static_cast<float>(0.5 * std::exp(double{encoding[2]} / options.height_scale) * anchor[2]);
  const auto half_width = static_cast<float>(0.5 * std::exp(double{encoding[3]} / options.width_scale) * anchor[3]);
  return {y - half_height, x - half_width, y + half_height, x + half_width};
}

struct Detection {
  std::int64_t box;
  std::int64_t label;
  float score;
};

/// Ties keep their order.
void sort_best_first(std::vector<Detection>& detections) {
  std::ranges::stable_sort(detections, std::greater<>(), &Detection::score);
}

class Detector {
 public:
  Detector(const DetectionOptions& options, const Array& encodings, Array scores, const Array& anchors)
      : options_(options), scores_(std::move(scores)) {
    const std::int64_t width = encodings.shape()[2];
    for (std::int64_t i = 0; i < encodings.shape()[1]; ++i) {
      boxes_.push_back(decode(&encodings.view<float>()[i * width], &anchors.view<float>()[i * 4], options));
    }
  }

  /// Writes boxes, classes, scores and the count. Places that stay empty are zero.
  void detect(std::span<Array> outputs) const {
    for (Array& output : outputs) std::ranges::fill(output.mutable_view<float>(), 0.0F);
    const auto write = [&](std::int64_t place, const Detection& detection) {
      const Box& box = boxes_[detection.box];
      std::ranges::copy(std::array{box.top, box.left, box.bottom, box.right},
                        &outputs[0].mutable_view<float>()[place * 4]);
      outputs[1].mutable_view<float>()[place] = static_cast<float>(detection.label);
      outputs[2].mutable_view<float>()[place] = detection.score;
    };
    const std::vector<Detection> kept = options_.suppresses_per_class ? best_of_each_class() : best_of_all_classes();
    for (std::int64_t i = 0; i < std::ssize(kept); ++i) {
      if (options_.suppresses_per_class) {
        write(i, kept[i]);
        continue;
      }
      std::int64_t place = i * options_.classes_per_detection;
      for (const Detection& detection : best_labels(kept[i].box)) write(place++, detection);
    }
    outputs[3].mutable_view<float>()[0] = static_cast<float>(kept.size());
  }

 private:
  /// Without the background class, which comes first if there is one.
  std::span<const float> scores_of(std::int64_t box) const {
    const std::int64_t width = scores_.shape()[2];
    return scores_.view<float>().subspan(box * width, width).last(options_.classes);
  }

  std::vector<Detection> best_labels(std::int64_t box) const {
    std::vector<Detection> labels;
    for (const float score : scores_of(box)) labels.push_back({box, std::ssize(labels), score});
    const std::int64_t count = std::min(options_.classes_per_detection, options_.classes);
    std::ranges::partial_sort(labels, labels.begin() + count, std::greater<>(), &Detection::score);
    labels.resize(count);
    return labels;
  }

  /// Greedy non-maximum suppression.
  std::vector<Detection> suppress(std::vector<Detection> candidates, std::int64_t limit) const {
    std::erase_if(candidates, [&](const Detection& candidate) { return !(candidate.score >= options_.min_score); });
    sort_best_first(candidates);
    std::vector<Detection> kept;
    for (const Detection& candidate : candidates) {
      if (std::ssize(kept) == limit) break;
      const auto covers = [&](const Detection& better) {
        return overlap(boxes_[better.box], boxes_[candidate.box]) > options_.max_overlap;
      };
      if (std::ranges::none_of(kept, covers)) kept.push_back(candidate);
    }
    return kept;
  }

  std::vector<Detection> best_of_all_classes() const {
    std::vector<Detection> candidates(boxes_.size());
    for (std::int64_t box = 0; box < std::ssize(boxes_); ++box) {
      candidates[box] = {box, 0, std::ranges::max(scores_of(box))};
    }
    return suppress(std::move(candidates), options_.max_detections);
  }

  std::vector<Detection> best_of_each_class() const {
    std::vector<Detection> best;
    for (std::int64_t label = 0; label < options_.classes; ++label) {
      std::vector<Detection> candidates(boxes_.size());
      for (std::int64_t box = 0; box < std::ssize(boxes_); ++box) candidates[box] = {box, label, scores_of(box)[label]};
      std::ranges::copy(suppress(std::move(candidates), options_.detections_per_class), std::back_inserter(best));
    }
    sort_best_first(best);
    best.resize(std::min(std::ssize(best), options_.max_detections));
    return best;
  }

  const DetectionOptions& options_;
  Array scores_;
  std::vector<Box> boxes_;
};

std::optional<std::vector<Shape>> detection_shapes(const ShapeQuery& query) {
  const DetectionOptions options = DetectionOptions::of(query.op);
  const std::span<const Shape> in = query.shapes;
  if (in.size() != 3) throw ModelError("it takes box encodings, scores and anchors");
  if (std::ranges::all_of(in, &Shape::is_static)) {
    const bool fits = in[0].rank() == 3 && in[1].rank() == 3 && in[0][0] == 1 && in[0][2] >= 4 && in[1][0] == 1 &&
                      in[1][1] == in[0][1] && (in[1][2] == options.classes || in[1][2] == options.classes + 1) &&
                      in[2].rank() == 2 && in[2][0] >= in[0][1] && in[2][1] == 4;
    if (!fits) {
      throw ModelError(fmt::format("encodings {}, scores {} and anchors {} do not fit one image and {} classes",
                                   to_string(in[0]), to_string(in[1]), to_string(in[2]), options.classes));
    }
  }
  const Dim places = options.max_detections * options.classes_per_detection;
  return {{Shape{1, places, 4}, Shape{1, places}, Shape{1, places}, Shape{1}}};
}

Kernel prepare_detection(Op op) {
  return [op, options = DetectionOptions::of(op)](std::span<const Array> inputs, std::span<Array> outputs) {
    const auto real = [&](int index) { return dequantize(inputs[index], op.input(index).quantization()); };
    Detector(options, real(0), real(1), real(2)).detect(outputs);
  };
}

}  // namespace

CustomOperator detection_post_process() { return {detection_shapes, prepare_detection}; }

}  // namespace tflpipe::operators
