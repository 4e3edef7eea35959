#include "view/report_fields.h"

#include <fmt/core.h>

#include <map>

#include "tflpipe/error.h"

namespace tflpipe::view {

Value::List items_of(const Value& list) { return list.is_null() ? Value::List{} : list.as_list(); }

bool has_layer_errors(const Value& step) { return step["details"]["layers"].kind() == Value::Kind::List; }

std::vector<Declined> declined_in(const Value& step) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> causes;
  for (const Value& entry : items_of(step["declined"]))
    causes[{entry["rewrite"].as_string(), entry["reason"].as_string()}].push_back(entry["op"].as_string());
  std::vector<Declined> declined;
  for (const auto& [cause, ops] : causes) {
    const std::string others = ops.size() > 1 ? fmt::format(" and {} more", ops.size() - 1) : "";
    declined.push_back({printable(cause.first), printable(cause.second), printable(ops[0]) + others});
  }
  return declined;
}

}  // namespace tflpipe::view
