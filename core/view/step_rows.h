#pragma once

// What the page shows of a report's steps.

#include "view/operator_index.h"

namespace tflpipe::view {

Value::List step_rows(const Value& report, const OperatorIndex& index);

/// The `layers` of the last step that has measured them, worst first.
Value::List measured_layers(const Value& report);
/// Those as rows with bars, the first few apart from the rest; null if there are none.
Value layer_rows(const Value& report, const OperatorIndex& index);

}  // namespace tflpipe::view
