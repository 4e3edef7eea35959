#include "verify/metrics/tasks/detector.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tflpipe/error.h"
#include "verify/metrics/tasks/planes.h"

namespace tflpipe::metrics {
namespace {

using Layout = Detector::Layout;

/// A batch of tables with a row for each box.
struct TableForm {
  /// Of the output that holds the boxes. A head with its channels first has far more rows than columns.
  explicit TableForm(const Shape& shape) : batch(shape.rank() > 2 ? shape[0] : 1) {
    constexpr std::int64_t fewest_transposed_rows = 100;
    if (shape.rank() < 2 || shape.element_count() == 0) return;
    is_transposed = shape.rank() == 3 && shape[1] >= 4 && shape[2] > std::max(shape[1], fewest_transposed_rows);
    columns = shape[is_transposed ? 1 : -1];
    rows = shape.element_count() / batch / columns;
  }

  /// Of another output; it has no columns unless it has the same rows.
  TableForm(const Shape& shape, const TableForm& boxes) : batch(boxes.batch), rows(boxes.rows) {
    const std::vector<std::int64_t> sizes = shape.sizes();
    if (rows == 0 || std::ranges::count(sizes, rows) == 0) return;
    columns = shape.element_count() / batch / rows;
    is_transposed = shape.rank() == 3 && shape[2] == rows && (shape[1] != rows || boxes.is_transposed);
  }

  std::int64_t batch;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  bool is_transposed = false;
};

Layout layout_of(const std::string& word) {
  const std::vector<std::string> known{"xyxy", "yxyx", "cxcywh", "yolox", "ssd", "blazeface"};
  const auto found = std::ranges::find(known, word);
  if (found != known.end()) return static_cast<Layout>(found - known.begin());
  throw UsageError(fmt::format("task: say how the model gives its boxes, with layout= and one of {}{}",
                               fmt::join(known, ", "), word.empty() ? "" : did_you_mean(word, known)));
}

/// The position of the output that is this result of TensorFlow's own operator for decoding and suppression.
std::optional<std::size_t> post_processed(const std::vector<Tensor>& outputs, int result) {
  const auto found = std::ranges::find_if(outputs, [&](Tensor output) {
    const Op op = output.producer();
    return op && op.custom_name() == "TFLite_Detection_PostProcess" && result < op.output_count() &&
           op.output(result) == output;
  });
  return found == outputs.end() ? std::nullopt : std::optional<std::size_t>(found - outputs.begin());
}

/// The one output that `suits`, if any does.
template <class Suits>
std::optional<std::size_t> only_output(const std::vector<Tensor>& outputs, const char* key, const Suits& suits) {
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (!suits(index)) continue;
    if (found) {
      throw UsageError(fmt::format("task: both {} and {} could be meant; name one with {}=NAME",
                                   describe(outputs[*found]), describe(outputs[index]), key));
    }
    found = index;
  }
  return found;
}

}  // namespace

/// The numbers of one output, with the rows of the whole batch one after the other.
class Detector::Rows {
 public:
  Rows(const Array& values, TableForm form) : form(form), values_(values.view<float>()) {}

  float at(std::int64_t row, std::int64_t column) const {
    if (!form.is_transposed) return values_[(row * form.columns) + column];
    return values_[((((row / form.rows) * form.columns) + column) * form.rows) + (row % form.rows)];
  }

  TableForm form;

 private:
  std::span<const float> values_;
};

Detector::Detector(Graph graph, const TaskWords& words)
    : has_objectness_(words.has("objectness") || words.text("layout") == "yolox"), is_numbered_(words.has("numbered")) {
  if (words.has("layout") || !post_processed(graph.outputs(), 0)) layout_ = layout_of(words.text("layout"));
  find_outputs(graph, words);
  find_anchors(graph, words);
}

void Detector::find_outputs(Graph graph, const TaskWords& words) {
  const std::vector<Tensor> outputs = graph.outputs();
  const auto given = [&](const char* key, int result) {
    return words.has(key) ? words.output(key, graph) : post_processed(outputs, result);
  };
  std::optional<std::size_t> boxes = given("output", 0);
  std::optional<std::size_t> scores = given("scores", 2);
  classes_ = given("classes", 1);
  const auto with_columns = [&](std::int64_t fewest, std::int64_t most) {
    return only_output(outputs, "output", [&](std::size_t index) {
      const std::int64_t columns = TableForm(outputs[index].shape()).columns;
      return index != scores && columns >= fewest && columns <= most;
    });
  };
  if (!boxes) boxes = with_columns(4, 4);
  if (!boxes) boxes = with_columns(5, INT64_MAX);
  if (!boxes) throw UsageError("task: no output has a row of four numbers or more for each box");
  boxes_ = *boxes;

  const TableForm form(outputs[boxes_].shape());
  const auto columns_of = [&](std::size_t index) { return TableForm(outputs[index].shape(), form).columns; };
  // BlazeFace's further columns are key points.
  if (!scores && (form.columns == 4 || layout_ == Layout::BlazeFace)) {
    scores = only_output(outputs, "scores", [&](std::size_t index) {
      return index != boxes_ && index != classes_ && columns_of(index) > 0;
    });
  }
  scores_ = scores.value_or(boxes_);
  if (form.rows == 0) return;  // The shapes are only known once the model runs.
  const std::int64_t needed = first_score() + (is_numbered_ ? 2 : 1);
  if (form.columns < 4 || (scores_ == boxes_ ? form.columns : columns_of(scores_)) < needed ||
      (classes_ && columns_of(*classes_) != 1)) {
    throw UsageError(fmt::format(
        "task: the outputs do not give four numbers and a score for each row of {}, which is {}; name them with "
        "output=, scores= and classes=",
        describe(outputs[boxes_]), to_string(outputs[boxes_].shape())));
  }
}

void Detector::find_anchors(Graph graph, const TaskWords& words) {
  const bool has_grid = layout_ == Layout::Yolox || layout_ == Layout::BlazeFace;
  if (words.has("grid") && !has_grid) throw UsageError("task: grid is for the layouts yolox and blazeface");
  const auto picture = input_picture(graph);
  picture_ = picture.value_or(data::PictureLayout{1, 1});
  if (!has_grid && layout_ != Layout::Ssd) return;
  if (!picture) throw UsageError("task: this layout needs a model that takes a picture, whose size gives the anchors");

  const Tensor output = graph.outputs()[boxes_];
  const std::int64_t rows = TableForm(output.shape()).rows;
  std::vector<std::string> grids{words.text("grid")};
  if (!words.has("grid") && layout_ == Layout::Yolox) grids = {"8+16+32", "8+16+32+64"};
  // MediaPipe's detectors of near faces, far faces, palms and bodies.
  if (!words.has("grid") && layout_ == Layout::BlazeFace) grids = {"8x2+16x6", "16x2+32x6", "4", "8x2+16x2+32x6"};
  for (const std::string& grid : grids) {
    anchors_ = has_grid ? grid_anchors(grid, *picture) : ssd_anchors(*picture);
    if (std::ssize(anchors_) == rows) return;
  }
  throw UsageError(
      fmt::format("task: {} has {} rows, which are not this layout's anchors in a picture of {}x{}{}", describe(output),
                  rows, picture->width, picture->height,
                  has_grid ? "; give the strides and the anchors of each cell, such as grid=8x2+16x6" : ""));
}

std::vector<std::size_t> Detector::outputs() const { return {boxes_, scores_, classes_.value_or(boxes_)}; }

bool Detector::gives_logits(const Outputs& original) const {
  if (has_chosen()) return false;
  constexpr float most_probability = 1.1F;
  const TableForm form(original[boxes_].shape());
  const Rows scores(original[scores_], scores_ == boxes_ ? form : TableForm(original[scores_].shape(), form));
  std::int64_t balance = 0;
  float highest = 0;
  for (std::int64_t row = 0; row < form.batch * form.rows; ++row) {
    for (std::int64_t column = first_score(); column < scores.form.columns; ++column) {
      balance += scores.at(row, column) < 0 ? 1 : -1;
      highest = std::max(highest, scores.at(row, column));
    }
  }
  if (balance > 0 || highest <= most_probability) return balance > 0;
  throw UsageError(fmt::format(
      "task: the scores reach {:.3g}, so they are neither probabilities nor mostly negative logits. If each row ends "
      "in a score and a class number, add the word numbered; else name their output with scores=NAME",
      highest));
}

Box Detector::scored(const Rows& scores, std::int64_t row, bool logits) const {
  const auto probability = [&](std::int64_t column) {
    return logits ? 1 / (1 + std::exp(-scores.at(row, column))) : scores.at(row, column);
  };
  const std::int64_t first = first_score();
  if (is_numbered_) return {.score = probability(first), .kind = std::lround(scores.at(row, first + 1))};
  const bool has_classes = scores.form.columns > first + 1;
  // SSD's first class is the background.
  const std::int64_t first_class = first + (has_classes && (has_objectness_ || layout_ == Layout::Ssd) ? 1 : 0);
  std::int64_t best = first_class;
  for (std::int64_t column = best + 1; column < scores.form.columns; ++column)
    best = scores.at(row, column) > scores.at(row, best) ? column : best;
  return {.score = probability(best) * (has_classes && has_objectness_ ? probability(first) : 1),
          .kind = best - (has_objectness_ ? first_class : first)};
}

void Detector::place(Box& box, const Rows& rows, std::int64_t row) const {
  const auto number = [&](int column) { return rows.at(row, column); };
  const auto centre = [&](float x, float y, float width, float height) {
    box.low = {x - (width / 2), y - (height / 2)};
    box.high = {x + (width / 2), y + (height / 2)};
  };
  const Anchor anchor = anchors_.empty() ? Anchor() : anchors_[row % anchors_.size()];
  const auto width = static_cast<float>(picture_.width);
  const auto height = static_cast<float>(picture_.height);
  switch (layout_) {
    case Layout::Xyxy: box.low = {number(0), number(1)}, box.high = {number(2), number(3)}; break;
    case Layout::Yxyx: box.low = {number(1), number(0)}, box.high = {number(3), number(2)}; break;
    case Layout::Cxcywh: centre(number(0), number(1), number(2), number(3)); break;
    case Layout::Yolox:
      centre(anchor.x + ((number(0) - 0.5F) * anchor.width), anchor.y + ((number(1) - 0.5F) * anchor.height),
             std::exp(number(2)) * anchor.width, std::exp(number(3)) * anchor.height);
      break;
    case Layout::Ssd:
      centre(anchor.x + (number(1) / 10 * anchor.width), anchor.y + (number(0) / 10 * anchor.height),
             std::exp(number(3) / 5) * anchor.width, std::exp(number(2) / 5) * anchor.height);
      break;
    case Layout::BlazeFace:
      centre(anchor.x + (number(0) / width), anchor.y + (number(1) / height), number(2) / width, number(3) / height);
      break;
  }
}

std::vector<std::vector<Box>> Detector::boxes(const Outputs& outputs, bool logits, float threshold) const {
  const TableForm form(outputs[boxes_].shape());
  const auto rows_of = [&](std::size_t index) {
    return Rows(outputs[index], index == boxes_ ? form : TableForm(outputs[index].shape(), form));
  };
  const Rows corners = rows_of(boxes_);
  const Rows scores = rows_of(scores_);
  const Rows classes = rows_of(classes_.value_or(boxes_));
  std::vector<std::vector<Box>> batch(form.batch);
  if (form.columns < 4 || scores.form.columns < first_score() + (is_numbered_ ? 2 : 1) || classes.form.columns == 0)
    return batch;
  for (std::int64_t row = 0; row < form.batch * form.rows; ++row) {
    Box box = scored(scores, row, logits);
    if (!(box.score > threshold)) continue;
    if (classes_) box.kind = std::lround(classes.at(row, 0));
    place(box, corners, row);
    batch[row / form.rows].push_back(box);
  }
  for (std::vector<Box>& found : batch) std::ranges::stable_sort(found, std::greater{}, &Box::score);
  return batch;
}

}  // namespace tflpipe::metrics
