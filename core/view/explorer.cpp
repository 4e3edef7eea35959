#include "view/explorer.h"

#include <boost/algorithm/string/replace.hpp>

#include "ops/call_sizes.h"
#include "support/files/read.h"
#include "targets/placement/arena.h"
#include "tflpipe/error.h"
#include "tflpipe/installation.h"
#include "view/page_template.h"
#include "view/statistics.h"
#include "view/wording.h"

namespace tflpipe::view {

std::string explorer_html(const std::vector<ExploredModel>& models, const OperatorIndex& index) {
  Value stages;
  for (const ExploredModel& explored : models) stages.set(explored.stage, graph_facts(explored, index));
  std::string script(files::read_file(data_folder() + "/d3.js").text());
  for (const char* name : {"graph_view.js", "colourings.js", "panel.js", "search.js", "explorer.js"})
    script += page_file(name);
  // With no `<` in it, no name can end the element that holds the data.
  return fill_template("explorer.html", Value::Map{{"style", page_file("explorer.css")},
                                                   {"data", boost::replace_all_copy(to_json(stages), "<", "\\u003c")},
                                                   {"script", script}});
}

std::string render_model_page(const Model& stored, const std::string& path, std::int64_t file_bytes) {
  const Model model = at_call_sizes(stored);
  const Statistics totals = statistics_of(model);
  Value::List figures;
  const auto add = [&](const char* label, const std::string& value) {
    figures.emplace_back(Value::Map{{"label", label}, {"value", value}});
  };
  add("operators", count_text(totals.ops));
  add("file", size_text(file_bytes));
  add("parameters", count_text(totals.parameters));
  add("MACs", count_text(totals.macs));
  add("activations", size_text(totals.arena_bytes));
  if (const auto arena = micro_arena_of(stored)) add("arena on TFLite Micro", size_text(*arena));
  const OperatorIndex index(nullptr, &model);
  return fill_template(
      "model.html",
      Value::Map{{"title", printable(path.substr(path.find_last_of('/') + 1))},
                 {"style", page_file("page.css")},
                 {"figures", figures},
                 {"explorer", explorer_html({{"after", &model, placement::live_bytes_by_op(model)}}, index)}});
}

}  // namespace tflpipe::view
