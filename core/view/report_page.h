#pragma once

#include <string>

#include "tflpipe/model.h"

namespace tflpipe {

/// A run's report as one self-contained HTML page. Either model may be null, and the page then leaves
/// out its interface, memory curve and graph.
std::string render_report_page(const Value& report, const Model* before, const Model* after);

}  // namespace tflpipe
