#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "transform/rewrite/firings.h"
#include "verify/claims.h"

namespace tflpipe {

/// One run of one pass: what it is given, and what it has said so far.
struct detail::StepState {
  struct Declined {
    Op op;
    std::string reason;
  };
  /// A rewrite's name, and the ids of a graph and an operator.
  using Place = std::tuple<std::string, int, int>;

  const Pass& pass;
  const Value& options;
  const RunOptions& run;
  Model& model;
  Firings firings;
  /// Switched off as by the user's `disable`, since what they did could not be checked.
  std::set<std::string, std::less<>> withheld{};

  PassClaims claims{};
  /// Whether it has handed rewrites to the driver.
  bool used_driver = false;
  std::map<std::string, int, std::less<>> fired{};
  /// The latest reason for each rewrite and operator.
  std::map<Place, Declined> declined{};
  std::vector<std::string> warnings{};
  std::vector<std::string> notes{};
  Value details{};
  std::vector<Product> products{};
  std::function<void(const ProductCheck&, PassContext&)> check_product{};
  /// From the name of a result to the name that the user knows.
  std::function<std::string(const std::string&)> known_as = std::identity();
};

/// Runs the state's pass on its model.
void call_pass(detail::StepState& state);

}  // namespace tflpipe
