#pragma once

#include "calibration/statistics.h"
#include "settings.h"

namespace tflpipe::quantizer {

/// What each input and output must hold as integers. The two ends of fed-back state hold the same.
class InterfaceRanges {
 public:
  InterfaceRanges(const Model& model, const Statistics& statistics, std::span<const metrics::Feedback> fed_back);

  /// Nothing if the tensor has no real values, or no finite ones.
  std::optional<Range> operator()(Tensor tensor) const;

 private:
  const Statistics& statistics_;
  std::map<TensorId, Range> state_;
};

/// The inputs and outputs that are to be integers, by type.
std::map<DType, std::set<TensorId>> integer_ports(const Model& model, const Settings& settings);

/// An app copies the bytes of its state, so where the two ends are integers with different scales, the narrower end
/// takes the other's.
void share_state_scales(PassContext& context, std::span<const metrics::Feedback> fed_back);

}  // namespace tflpipe::quantizer
