#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "view/graph_facts.h"

namespace tflpipe::view {

/// The graph explorer as a part of a page, with its style, script and data. Throws Error without Graphviz.
std::string explorer_html(const std::vector<ExploredModel>& models, const OperatorIndex& index);

/// `inspect --html`: a page that is filled by the explorer.
std::string render_model_page(const Model& model, const std::string& path, std::int64_t file_bytes);

}  // namespace tflpipe::view
