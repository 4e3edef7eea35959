#include "verify/metrics/detections.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace tflpipe::metrics {
namespace {

constexpr std::int64_t fewest_anchors = 64;
// Most anchors see nothing.
constexpr double most_mean_score = 0.1;

/// An output as a row for each anchor. Heads that keep their channels first have far more anchors than channels.
struct Table {
  explicit Table(const Shape& shape) {
    if (shape.rank() < 2 || shape.element_count() == 0) return;
    is_transposed = shape.rank() == 3 && shape[2] > shape[1];
    columns = shape[is_transposed ? 1 : -1];
    rows = shape.element_count() / columns;
  }
  std::size_t row_of(std::size_t element) const { return is_transposed ? element % rows : element / columns; }

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  bool is_transposed = false;
};

float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

bool looks_like_logits(const Compared& output) {
  constexpr float unlikely = -2;
  const std::span<const float> values = output.expected.view<float>();
  return std::ranges::none_of(output.form->sources, &Source::is_probability) &&
         10 * std::ranges::count_if(values, [](float value) { return value < unlikely; }) > 9 * std::ssize(values);
}

/// Scores of one kind, such as objectness or classes, by output and number of channels.
using Kind = std::pair<std::size_t, std::int64_t>;

class Weighing {
 public:
  Weighing(std::span<Compared> outputs, const std::vector<std::size_t>& heads) : outputs_(outputs), heads_(heads) {
    for (const std::size_t head : heads) are_logits_[head] = heads.size() > 1 && looks_like_logits(outputs[head]);
    for_each_value([&](std::size_t head, std::size_t element, std::size_t row, std::optional<Kind> kind) {
      has_boxes_ = has_boxes_ || !kind;
      if (!kind) return;
      std::vector<float>& best = best_[*kind];
      best.resize(Table(outputs[head].expected.shape()).rows);
      best[row] = std::max(best[row], read(head, outputs[head].expected.view<float>()[element]));
    });
  }

  bool is_of_a_detector() const {
    if (!has_boxes_ || best_.empty()) return false;
    const std::size_t rows = best_.begin()->second.size();
    double sum = 0;
    for (std::size_t row = 0; row < rows; ++row) sum += weight(row, std::nullopt);
    return sum < most_mean_score * static_cast<double>(rows);
  }

  void apply() {
    for_each_value([&](std::size_t head, std::size_t element, std::size_t row, std::optional<Kind> kind) {
      Compared& output = outputs_[head];
      const float factor = weight(row, kind);
      for (Array* values : {&output.expected, &output.actual}) {
        float& value = values->mutable_view<float>()[element];
        value = factor * read(head, value);
      }
      if (!output.usual.empty()) output.usual[element] *= kind ? 0 : factor;
    });
  }

 private:
  float read(std::size_t head, float value) const { return are_logits_.at(head) ? sigmoid(value) : value; }

  float weight(std::size_t row, std::optional<Kind> own) const {
    float product = 1;
    for (const auto& [kind, best] : best_) product *= kind == own ? 1 : best[row];
    return product;
  }

  template <class Visit>
  void for_each_value(const Visit& visit) const {
    for (const std::size_t head : heads_) {
      const OutputForm& form = *outputs_[head].form;
      const Table table(outputs_[head].expected.shape());
      const bool are_logits = are_logits_.at(head);
      for (std::size_t element = 0; element < outputs_[head].expected.size(); ++element) {
        const Source& source =
            form.sources[form.source_of.empty() ? 0 : form.source_of[element % form.source_of.size()]];
        std::optional<Kind> kind;
        if (are_logits || source.is_probability()) kind = {head, are_logits ? 0 : source.channels};
        visit(head, element, table.row_of(element), kind);
      }
    }
  }

  std::span<Compared> outputs_;
  const std::vector<std::size_t>& heads_;
  std::map<std::size_t, bool> are_logits_;
  /// The highest score of each kind in each row.
  std::map<Kind, std::vector<float>> best_;
  bool has_boxes_ = false;
};

}  // namespace

std::vector<std::size_t> weigh_by_scores(std::span<Compared> outputs) {
  std::map<std::int64_t, std::vector<std::size_t>> by_rows;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::int64_t rows = Table(outputs[index].expected.shape()).rows;
    if (rows >= fewest_anchors && outputs[index].actual.size() == outputs[index].expected.size())
      by_rows[rows].push_back(index);
  }
  std::vector<std::size_t> weighed;
  for (const auto& [rows, heads] : by_rows) {
    if (heads.size() == 1 && outputs[heads[0]].form->sources.size() == 1) continue;
    Weighing weighing(outputs, heads);
    if (!weighing.is_of_a_detector()) continue;
    weighing.apply();
    weighed.insert(weighed.end(), heads.begin(), heads.end());
  }
  return weighed;
}

}  // namespace tflpipe::metrics
