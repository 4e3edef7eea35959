#pragma once

#include <string>

#include "tflpipe/value.h"

namespace tflpipe::view {

/// A file of share/tflpipe/page.
std::string page_file(const std::string& name);

/// Fills a Mustache template from there. Null, false and empty values close their sections. The partial
/// `head` starts a page, and `linked` shows the `parts` that `OperatorIndex::linked` gives.
std::string fill_template(const std::string& name, const Value& fields);

}  // namespace tflpipe::view
