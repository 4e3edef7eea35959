#pragma once

#include <memory>
#include <optional>

#include "accuracy/trial.h"
#include "calibration/calibration.h"
#include "integer/integer_ops.h"
#include "scheme.h"

namespace tflpipe::quantizer {

/// A float model that is ready to be quantised, and the methods with which to do it. Copies share the model.
struct PreparedModel {
  /// Equalised or not; the original's operators keep their ids in it.
  std::shared_ptr<const Model> source;
  /// Of `source`; null if there is no data.
  std::shared_ptr<const Statistics> statistics;
  int equalized_groups = 0;
  IntegerOptions options{};

  /// It refers to this model and statistics, and to the arguments.
  Scheme scheme(const Settings& settings, const OpSet& excluded) const;
};

/// Starts from plain minima and maxima, and adopts each method that the settings allow and that lowers the error.
/// With no `calibration`, that error is measured on seeded inputs.
PreparedModel choose_methods(PassContext& context, const Settings& settings, const OpSet& excluded,
                             const std::optional<Calibration>& calibration);

}  // namespace tflpipe::quantizer
