#pragma once

#include <map>
#include <optional>
#include <vector>

#include "calibration/statistics.h"

namespace tflpipe::quantizer {

/// How an int8 tensor's range follows from the values that calibration saw.
enum class RangeRule : std::uint8_t {
  /// Their minimum and maximum.
  Extremes,
  /// Wider than that where new values are likely to pass it at a high cost.
  Widened,
  /// Also narrower, where finer steps outweigh the clipping of rare values.
  LeastError,
};

struct RangePolicy {
  RangeRule rule = RangeRule::Extremes;
  /// A further factor for the tensors inside the model.
  float headroom = 1;
};

/// The scale and zero point of each activation under a plan. Tensors that operators tie together form a group with
/// one encoding; where a tie would cost precision, the groups stay apart and a QUANTIZE has to join them.
class Encodings {
 public:
  Encodings(const Model& model, const Plan& plan, const Statistics& statistics, RangePolicy policy,
            std::span<const metrics::Feedback> fed_back);

  /// For a tensor that a planned operator of this type reads or writes.
  Encoding of(Tensor tensor, DType dtype) const;
  /// The one encoding of all data and results of a planned operator, if it needs them to have one.
  std::optional<Encoding> shared_by(Op op) const;

 private:
  struct Group {
    std::size_t parent;
    Range range{};
    /// Set where a kernel, or a part of the model that is already quantised, dictates it.
    std::optional<Encoding> fixed{};
    float least_scale = 0;
  };

  std::size_t root(std::size_t group) const;
  std::size_t group_of(Tensor tensor, DType dtype);
  Encoding encoding_of(std::size_t member, DType dtype) const;
  /// Makes one group of two, and returns it. An encoding that is fixed for `kept` stands.
  std::size_t unite(std::size_t kept, std::size_t other);
  void tie(Op op, DType dtype);
  void tie_variables(const Model& model);
  void tie_state(Tensor output, Tensor input);
  void cover(Tensor tensor, DType dtype);
  void limit_multiplier(Op op, DType dtype);
  Range observed(Tensor tensor) const;

  const Plan& plan_;
  const Statistics& statistics_;
  RangePolicy policy_;
  std::vector<Group> groups_;
  std::map<std::pair<TensorId, DType>, std::size_t> members_;
  std::map<OpId, std::size_t> variables_;
};

}  // namespace tflpipe::quantizer
