#pragma once

#include "verify/metrics/score.h"
#include "verify/metrics/tasks/anchors.h"
#include "verify/metrics/tasks/words.h"
#include "verify/metrics/views.h"

namespace tflpipe::metrics {

/// Reads boxes out of a detector's outputs, as its app does.
class Detector {
 public:
  /// In the order of the words for them.
  enum class Layout : std::uint8_t { Xyxy, Yxyx, Cxcywh, Yolox, Ssd, BlazeFace };

  /// Throws UsageError if the words do not say enough, or do not suit the outputs.
  Detector(Graph graph, const TaskWords& words);

  Layout layout() const { return layout_; }
  std::vector<std::size_t> outputs() const;
  /// Whether the model has suppressed overlapping boxes itself, as those do that give class numbers.
  bool has_chosen() const { return is_numbered_ || classes_; }

  /// Whether the original's scores are logits. Throws UsageError if they are neither those nor probabilities.
  bool gives_logits(const Outputs& original) const;
  /// For each entry of the batch, the boxes with a score over `threshold`, best first.
  std::vector<std::vector<Box>> boxes(const Outputs& outputs, bool logits, float threshold) const;

 private:
  class Rows;
  void find_outputs(Graph graph, const TaskWords& words);
  void find_anchors(Graph graph, const TaskWords& words);
  int first_score() const { return scores_ == boxes_ ? 4 : 0; }
  /// With no corners yet.
  Box scored(const Rows& scores, std::int64_t row, bool logits) const;
  void place(Box& box, const Rows& rows, std::int64_t row) const;

  Layout layout_ = Layout::Yxyx;
  std::size_t boxes_ = 0;
  std::size_t scores_ = 0;
  std::optional<std::size_t> classes_;
  bool has_objectness_;
  bool is_numbered_;
  std::vector<Anchor> anchors_;
  data::PictureLayout picture_;
};

}  // namespace tflpipe::metrics
