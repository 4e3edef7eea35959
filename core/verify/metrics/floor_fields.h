#pragma once

#include "verify/metrics/score.h"

namespace tflpipe::metrics {

/// As the report has it: only what the user has set, under the names of the figures that it bounds.
inline Value to_value(const Floor& floor) {
  Value fields;
  if (floor.sqnr_db) fields.set("sqnr_db", *floor.sqnr_db);
  if (floor.agreement) fields.set("top1_agreement", *floor.agreement);
  if (floor.accuracy) fields.set("accuracy", *floor.accuracy);
  if (floor.score) fields.set("score", *floor.score);
  return fields;
}

}  // namespace tflpipe::metrics
