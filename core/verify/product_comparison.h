#pragma once

#include <string>
#include <vector>

#include "tflpipe/eval.h"
#include "tflpipe/product_check.h"
#include "verify/product_inputs.h"

namespace tflpipe {

/// Holds the results of a product to the model, call after call. Throws CheckError where they differ.
class ProductComparison {
 public:
  /// `tolerance` is the least that any float is allowed.
  ProductComparison(const Model& model, const ProductCheck& check, double tolerance);

  /// Evaluates one call, operator by operator. Throws ModelError if the model does not take this input.
  void compare_call(const ProductInput& input, const std::vector<Array>& results);
  /// Looks for errors that are allowed in each element, but are too many or all lean one way.
  void compare_means() const;

  /// What the results of one call take at the stored sizes.
  std::int64_t bytes_a_call() const;
  std::size_t tensors_compared() const;
  double max_error() const { return max_error_; }
  double max_steps() const { return max_steps_; }

 private:
  /// An output or an inner tensor.
  struct Watched {
    Tensor tensor;
    std::string name;
    Leeway leeway;
    bool was_compared = false;
    /// That of the first call. Where later values cancel, rounding still goes by the size of their terms.
    float usual_magnitude = 0;
    double summed_steps = 0;
    double summed_sizes = 0;
    double summed_count = 0;
  };

  /// Returns the value to go on from.
  Array settle(Tensor tensor, const Array& expected, const ProductInput& input, const std::vector<Array>& results);
  /// These return what is wrong, or nothing.
  std::string mismatch(Watched& watched, const Array& expected, const Array& actual, bool is_varied);
  std::string float_mismatch(Watched& watched, const Array& expected, const Array& actual);
  std::string integer_mismatch(Watched& watched, const Array& expected, const Array& actual, bool is_varied);

  Graph graph_;
  Evaluator evaluator_;
  std::vector<Watched> watched_;
  /// By tensor id, the places in `watched_`.
  std::vector<std::vector<std::size_t>> places_;
  /// The data of the operator at hand, if it adds them up.
  Array terms_;
  double max_error_ = 0;
  double max_steps_ = 0;
};

}  // namespace tflpipe
