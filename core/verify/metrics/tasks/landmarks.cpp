// The task `landmarks`: the share of marks that stay near the original's, and their mean error.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tflpipe/error.h"
#include "verify/metrics/tasks/planes.h"
#include "verify/metrics/tasks/task.h"
#include "verify/metrics/views.h"

namespace tflpipe::metrics {
namespace {

constexpr double near_share_of_picture = 0.01;
// A peak that lies between two cells may fall into either.
constexpr double near_cells = 1.5;
// Coordinates that are all under this are shares of the picture, not pixels.
constexpr float most_share = 2;

class Landmarks final : public Task {
 public:
  Landmarks(Graph graph, const TaskWords& words)
      : output_(words.output("output", graph).value_or(largest_output(graph))),
        picture_(input_picture(graph)),
        within_(words.number("within", 0, 1e9)),
        y_first_(words.has("yx")) {
    const Tensor output = graph.outputs()[output_];
    const Shape& shape = output.shape();
    channels_first_ = Planes::are_channels_first(output);
    if (!words.has("values") && shape.rank() == 4 && shape[1] > 1 && shape[2] > 1) return;
    const bool has_rows = shape.rank() > 1 && shape[-1] >= 2 && shape[-1] <= 5;
    values_ = std::llround(words.number("values", 2, 1000).value_or(has_rows ? static_cast<double>(shape[-1]) : 0));
    if (values_ == 0 || shape.element_count() % values_ != 0) {
      throw UsageError(
          fmt::format("task: {} is {}; say how many numbers each mark has, such as values=3 for x, y and z",
                      describe(output), to_string(shape)));
    }
    if (!picture_ && !within_)
      throw UsageError("task: the model takes no picture, so say how far a mark may move, such as within=0.01");
  }

  std::vector<std::size_t> outputs() const override { return {output_}; }

  Counts compare(const Answers& answers) const override {
    const std::vector<Point> expected = marks_of(answers.expected);
    const std::vector<Point> actual = marks_of(answers.actual);
    const Point extent = extent_of(answers);
    const double near =
        within_.value_or(are_heat_maps() ? near_cells : near_share_of_picture * std::max(extent.x, extent.y));
    Counts counts;
    for (std::size_t mark = 0; mark < expected.size(); ++mark) {
      if (!is_ordinary(expected[mark].x) || !is_ordinary(expected[mark].y)) continue;
      const double distance = actual.size() == expected.size()
                                  ? std::hypot(actual[mark].x - expected[mark].x, actual[mark].y - expected[mark].y)
                                  : HUGE_VAL;
      counts += {.expected = 1, .kept = distance <= near ? 1.0 : 0.0, .error = distance};
    }
    return counts;
  }

  TaskScore score(const Counts& counts) const override {
    if (counts.expected == 0) return {"landmarks in place", std::nullopt, "the original gives no mark"};
    return {"landmarks in place", counts.share_kept(),
            fmt::format("mean error {:.3g}{}", counts.error / counts.expected, are_heat_maps() ? " cells" : "")};
  }

  Value view(const Answers& answers, const Outputs& shown) const override {
    const Point extent = extent_of(answers);
    std::vector<Point> marks = marks_of(shown);
    for (Point& mark : marks) mark = {mark.x / extent.x, mark.y / extent.y};
    return marks_view(marks);
  }

 private:
  bool are_heat_maps() const { return values_ == 0; }

  /// The picture's size in the units of the marks.
  Point extent_of(const Answers& answers) const {
    if (are_heat_maps()) {
      const Planes planes(answers.expected[output_], channels_first_);
      return {static_cast<float>(planes.width), static_cast<float>(planes.height)};
    }
    const auto is_in_pixels = [](Point mark) { return std::max(std::abs(mark.x), std::abs(mark.y)) > most_share; };
    if (!picture_ || std::ranges::none_of(marks_of(answers.expected), is_in_pixels)) return {1, 1};
    return {static_cast<float>(picture_->width), static_cast<float>(picture_->height)};
  }

  std::vector<Point> marks_of(const Outputs& side) const {
    if (are_heat_maps()) return peaks_of(Planes(side[output_], channels_first_));
    const std::span<const float> numbers = side[output_].view<float>();
    std::vector<Point> marks;
    for (std::size_t first = 0; first + values_ <= numbers.size(); first += values_)
      marks.push_back({numbers[first + (y_first_ ? 1 : 0)], numbers[first + (y_first_ ? 0 : 1)]});
    return marks;
  }

  static std::vector<Point> peaks_of(const Planes& planes) {
    std::vector<Point> marks;
    for (std::int64_t entry = 0; entry < planes.batch; ++entry) {
      for (std::int64_t channel = 0; channel < planes.channels; ++channel) {
        std::int64_t peak = 0;
        for (std::int64_t pixel = 1; pixel < planes.pixels(); ++pixel)
          peak = planes.at(entry, pixel, channel) > planes.at(entry, peak, channel) ? pixel : peak;
        const std::int64_t row = peak / planes.width;
        marks.push_back({static_cast<float>(peak % planes.width) + 0.5F, static_cast<float>(row) + 0.5F});
      }
    }
    return marks;
  }

  std::size_t output_;
  std::optional<data::PictureLayout> picture_;
  std::optional<double> within_;
  bool y_first_;
  bool channels_first_ = false;
  /// How many numbers each mark has; 0 if it has a heat map.
  std::int64_t values_ = 0;
};

}  // namespace

std::unique_ptr<const Task> landmarks_task(Graph graph, const TaskWords& words) {
  return std::make_unique<Landmarks>(graph, words);
}

}  // namespace tflpipe::metrics
