#pragma once

#include <string>
#include <vector>

#include "tflpipe/product_check.h"
#include "verify/claims.h"
#include "verify/product_inputs.h"
#include "verify/verify_settings.h"

namespace tflpipe {

/// Checks the exported files of one run against the model.
class ProductVerifier {
 public:
  ProductVerifier(const VerifySettings& settings, const RunOptions& options) : settings_(settings), options_(options) {}

  /// Keeps the samples, such as those of calibration, that a pass has offered for the model that it found.
  void note_step(const Model& before, const PassClaims& claims);
  /// Tells the outcome through the pass's context. Throws CheckError if the product differs from the model.
  void check(const ProductCheck& check, PassContext& context);

  /// Adds `products` to the report's `verification`.
  void report(Value& verification) const;

 private:
  /// The first few of `verify.data`, or else of the offered samples, as far as the model still takes them.
  std::vector<ProductInput> real_inputs(const Model& model, bool any_size) const;
  /// Fills in the report's entry.
  void compare(const Model& model, const ProductCheck& check, Value& entry) const;

  const VerifySettings& settings_;
  const RunOptions& options_;
  PassClaims::SampleOffer offer_;
  std::vector<TensorType> offered_types_;
  bool has_new_interface_ = false;
  Value::List entries_;
};

}  // namespace tflpipe
