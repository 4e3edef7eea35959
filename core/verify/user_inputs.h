#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "verify/metrics/state.h"
#include "verify/promises.h"
#include "verify/verify_settings.h"

namespace tflpipe {

/// The samples of `verify.data` as inputs of the main graph, also after steps have changed what that takes.
class UserInputs {
 public:
  /// Throws UsageError if the data does not fit the model.
  UserInputs(const Model& model, const VerifySettings& settings);

  std::size_t size() const { return samples_.size(); }
  std::vector<Array> operator[](std::size_t index) const;
  /// Puts what a call of `graph` gave in the place of the inputs that `verify.state` says are fed back.
  void feed_back(Graph graph, const std::vector<Array>& outputs, std::vector<Array>& inputs) const;
  /// Goes on to the model after a step. False if nothing says what an input of that one holds.
  bool follow(const Promises& promises);

 private:
  /// Makes one input from those before a step.
  using Source = std::function<Array(const std::vector<Array>&)>;

  std::unique_ptr<const Model> opened_for_;
  std::vector<metrics::Feedback> fed_back_;
  Samples samples_;
  std::vector<std::vector<Source>> steps_;
};

}  // namespace tflpipe
