#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tflpipe/eval.h"
#include "tflpipe/pass.h"
#include "tflpipe/samples.h"
#include "verify/metrics/yardstick.h"

namespace tflpipe::quantizer {

using metrics::Sample;

/// A sequence of samples that are read when they are needed. Copies are cheap.
class Dataset {
 public:
  /// Warns of signatures for which the file has no data, and throws UsageError if it suits none.
  static Dataset open(const std::string& path, const PictureScaling& scaling,
                      const std::vector<metrics::Feedback>& fed_back, PassContext& context);
  static Dataset seeded(const Model& model, std::size_t count);

  std::size_t size() const { return positions_.size(); }
  Sample operator[](std::size_t index) const { return read_(positions_.at(index)); }
  /// The place of a sample in the user's file.
  std::size_t position(std::size_t index) const { return positions_.at(index) % file_size_; }
  Dataset filtered(const std::function<bool(std::size_t index)>& keep) const;
  /// At most `count` samples: evenly spread, or the first ones if their order matters.
  Dataset thinned(std::size_t count) const;

  /// The samples as frames of one stream: after the first, each has the state that the model left.
  Dataset in_closed_loop(const Model& model, std::vector<metrics::Feedback> fed_back) const;
  const std::vector<metrics::Feedback>& fed_back() const { return fed_back_; }
  /// These samples, and then those of `other`, which come from the same file.
  Dataset followed_by(const Dataset& other) const;

  /// The samples whose first call is of the main graph.
  Dataset of_main_graph() const;

  struct Split;
  /// Sets a fifth aside, unless there are too few to spare any.
  Split split() const;

 private:
  Dataset(std::function<Sample(std::size_t)> read, std::size_t count, bool is_sequence);

  std::function<Sample(std::size_t)> read_;
  std::vector<std::size_t> positions_;
  std::size_t main_graph_count_;
  bool is_sequence_;
  std::size_t file_size_;
  std::vector<metrics::Feedback> fed_back_;
};

struct Dataset::Split {
  Dataset calibration;
  Dataset held_out;
};

/// An evaluator for each thread that may work on a model: a single one if the model has state, so that it sees the
/// samples in their order.
std::vector<Evaluator> evaluators_for(const Model& model, int jobs);

/// The outputs of all calls of a sample.
std::vector<Array> run_sample(Evaluator& evaluator, const Model& model, const Sample& sample,
                              const RunHooks& hooks = {});

}  // namespace tflpipe::quantizer
