#pragma once

#include <string>

#include "tflpipe/value.h"

namespace tflpipe::view {

/// Fills a Mustache template of share/tflpipe/page. Null, false and empty values close their sections.
std::string fill_template(const std::string& name, const Value& fields);

}  // namespace tflpipe::view
