#pragma once

// An exporter hands verification a way to run the file that it wrote:
//
//   context.check_product({.product = ".net", .method = "read back and run in float32", .run = [&](Calls inputs) {
//     Net net(bytes);
//     for (std::vector<Array>& call : inputs) call = net.invoke(call);
//     return inputs;
//   }});
//
// Verification chooses the inputs, compares the results with the evaluator's, and reports.

#include <functional>
#include <string>
#include <vector>

#include "tflpipe/error.h"
#include "tflpipe/graph.h"

namespace tflpipe {

/// The arrays of each call in a series.
using Calls = std::vector<std::vector<Array>>;

/// How far a runtime's own arithmetic may take a tensor from the model's value. By default integers must agree bit for
/// bit, and floats within `verify.tolerance`.
struct Leeway {
  /// For each element of an integer tensor.
  double steps = 0;
  /// For the mean of their errors, with signs. Rounding another way gives up to 0.5, and a wrong zero point 1.
  double mean_steps = 0.75;
  /// For floats, as a share of the tensor's largest magnitude.
  double relative = 0;
  /// The runtime's floats end here, so nothing is promised of a larger value.
  float largest = 1e30F;
  /// For the mean size of the errors of an integer tensor, where a few may be far larger than most.
  double usual_steps = 1e30;
};

/// Thrown by `ProductCheck::run` with the reason, such as "no C compiler is at hand". The run goes on with a warning,
/// unless `verify.require` is `passed`.
class TFLPIPE_API ProductNotRun : public Error {
 public:
  using Error::Error;
};

/// How to run a product that computes the main graph of the model as it now is.
struct ProductCheck {
  /// Its suffix, as given to `add_product`.
  std::string product;
  /// How it is run, for the report: "compiled with cc and run".
  std::string method;
  /// Makes the calls in order, from the initial state, and may be asked for several series. A call is given a value for
  /// each input of the graph. It gives one for each output and then for each of `inner`, in the model's types and
  /// layout; one of `inner` may be absent. Throw CheckError or ModelError if the product is malformed.
  std::function<Calls(const Calls& inputs)> run{};
  /// Tensors inside the main graph whose values `run` can tell. Each is compared, and the evaluator then goes on from
  /// the product's value. So errors neither add up nor vanish in a saturated output, and the first wrong one is named.
  std::vector<Tensor> inner{};
  /// Asked for each output and inner tensor, if set. It is for the operators since the last tensors that were given.
  std::function<Leeway(Tensor)> leeway{};
  /// Whether dynamic dimensions may have other sizes than the stored ones.
  bool takes_any_size = false;
};

}  // namespace tflpipe
