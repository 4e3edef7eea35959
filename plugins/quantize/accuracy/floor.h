#pragma once

#include "accuracy/segments.h"

namespace tflpipe::quantizer {

/// An error of a tenth of what varies. Detectors, classifiers and landmark networks keep 95% of their answers there.
inline constexpr double task_db = 20;

/// Finds few layers to widen so that the model reaches the user's floor or, with none, keeps its task.
class FloorSearch {
 public:
  /// The floor must hold on each of `trials`.
  FloorSearch(const Model& source, const Scheme& scheme, const Settings& settings, std::vector<Trial> trials,
              PassContext& context);

  /// The layers to quantise; nothing if the user's floor or the default one is out of reach.
  std::optional<Plan> run();
  /// What the narrowest and the widest choice reach, after `run`.
  std::string what_was_reached() const;
  /// What quantising every layer reaches on the first trial, after `run`.
  const metrics::Score& plain_score() const { return plain_.of_trials.front(); }

 private:
  /// A search stops at the first choice that passes, and so would fit the luck of its samples. It aims higher.
  struct Goal {
    double users_margin_db = 0;
    double default_margin_db = 0;
    /// For `Score::task_sqnr_db`.
    double task_sqnr_db = -HUGE_VAL;
    /// For a named task whose score is a share.
    double task_share = 0;
  };
  struct Scores {
    std::vector<metrics::Score> of_trials;
    /// See `RunOptions::metric`.
    bool meet_metric = true;
  };

  Scores measure(const Plan& layers) const;
  bool meets(const Scores& scores, Goal goal) const;
  /// As `meets`, but it stops at the first trial that fails.
  bool reaches(const Plan& layers, Goal goal) const;
  void rank_segments();
  Plan widened(std::span<const Segment> wide) const;
  std::optional<Plan> search() const;
  Plan fewest_widened(Goal goal) const;

  const Model& source_;
  const Scheme& scheme_;
  const Settings& settings_;
  std::vector<Trial> trials_;
  PassContext& context_;
  /// What needs no widening.
  Goal enough_;
  Scores plain_;
  /// The most rewarding to widen first.
  std::vector<Segment> segments_;
  /// Whether widening means float, rather than the scheme's next wider type.
  bool to_float_ = true;
};

}  // namespace tflpipe::quantizer
