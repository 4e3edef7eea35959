#include "view/operator_index.h"

#include <fmt/core.h>

#include <charconv>

#include "tflpipe/error.h"
#include "view/report_fields.h"
#include "view/statistics.h"
#include "view/wording.h"

namespace tflpipe::view {
namespace {

// `describe` cuts a name to 120 bytes, each of which may take four characters to print.
constexpr std::size_t longest_quoted_name = 512;

std::string word_before(const std::string& text, std::size_t end) {
  if (end < 2 || text[end - 1] != ' ') return {};
  const std::size_t start = text.find_last_of(" \n(\"", end - 2) + 1;
  return text.substr(start, end - 1 - start);
}

}  // namespace

OperatorIndex::OperatorIndex(const Model* before, const Model* after) : before_(before), after_(after) {
  if (before != nullptr && after != nullptr) lineage_.emplace(*before, *after);
  for (const Model* model : {before, after}) {
    for (const Graph graph : model != nullptr ? model->graphs() : std::vector<Graph>()) {
      for (int number = 0; const Op op : graph.ops()) {
        numbers_[op] = number++;
        for (const Tensor result : op.outputs()) {
          if (result) (model == after ? own_names_ : original_names_).emplace(printable(result.name()), op);
        }
        if (model == after) users_names_.emplace(printable(name_of(op)), op);
      }
    }
  }
}

Op OperatorIndex::twin_of(Op op) const {
  if (!lineage_) return {};
  return is_later(op) ? lineage_->origin_of(op) : lineage_->successor_of(op);
}

std::string OperatorIndex::name_of(Op op) const {
  return lineage_ && is_later(op) ? lineage_->name_of(op) : result_name(op);
}

std::string OperatorIndex::title_of(Op op) const {
  return fmt::format("{} {}", number_text(op.graph(), number_of(op)), printable(op.kind()));
}

std::string OperatorIndex::address_of(Op op) const {
  return fmt::format("{}-{}-{}", is_later(op) ? "after" : "before", index_of(op.graph()), number_of(op));
}

Op OperatorIndex::find_in(const Names& names, const std::string& kind, const std::string& name) const {
  const std::size_t gap = names.contains(name) ? std::string::npos : name.find("...");
  const std::string head = name.substr(0, gap);
  // A later step may have added a word to a name that a pass made up.
  const bool may_go_on = &names == &own_names_ && name.find('#') != std::string::npos;
  Op found;
  for (auto entry = names.lower_bound(head); entry != names.end() && entry->first.starts_with(head); ++entry) {
    const auto& [full, op] = *entry;
    if (gap == std::string::npos && full != name && !may_go_on) break;
    const bool fits =
        gap != std::string::npos ? full.ends_with(name.substr(gap + 3)) : full == name || full[name.size()] == '_';
    if (fits && (kind.empty() || printable(op.kind()) == kind) && (!found || op == preferred_)) found = op;
  }
  return found;
}

Op OperatorIndex::find(const std::string& kind, const std::string& name) const {
  if (name.empty()) return {};
  for (const std::string& wanted : {kind, std::string()}) {
    for (const Names* names : {&own_names_, &users_names_, &original_names_}) {
      if (const Op op = find_in(*names, wanted, name)) return !is_later(op) && twin_of(op) ? twin_of(op) : op;
    }
  }
  return {};
}

Op OperatorIndex::find(const Value& entry) const {
  const auto text = [&](const char* key) {
    return entry[key].kind() == Value::Kind::String ? printable(entry[key].as_string()) : "";
  };
  const Op own = find(text("type"), text("result"));
  return own ? own : find(text("type"), text("name"));
}

Value::List OperatorIndex::linked(const std::string& message) const {
  Value::List parts;
  std::size_t done = 0;
  const auto link = [&](std::size_t start, std::size_t end, Op op) {
    std::string text = message.substr(start, end - start);
    if (text.find('#') != std::string::npos && !name_of(op).empty()) text = fmt::format("'{}'", printable(name_of(op)));
    if (const std::string kind = word_before(message, start);
        kind == printable(op.kind()) && start > done + kind.size()) {
      start -= kind.size() + 1;
      text.insert(0, kind + ' ');
    }
    parts.emplace_back(Value::Map{{"text", message.substr(done, start - done)}, {"address", {}}});
    parts.emplace_back(Value::Map{{"text", text}, {"address", address_of(op)}});
    done = end;
  };
  constexpr std::string_view unnamed = "(operator ";
  for (std::size_t open = 0; (open = message.find_first_of("'(", std::max(open, done))) < message.size(); ++open) {
    const std::string kind = word_before(message, open);
    if (before_ != nullptr && std::string_view(message).substr(open).starts_with(unnamed)) {
      int id = -1;
      const char* end = std::from_chars(&message[open + unnamed.size()], &message.back() + 1, id).ptr;
      const Op op = before_->main().op(id);
      if (op && *end == ')' && printable(op.kind()) == kind) link(open, end + 1 - message.data(), op);
    }
    if (message[open] != '\'' || kind.empty()) continue;
    // A name may hold quotes of its own.
    for (std::size_t close = open; (close = message.find('\'', close + 1)) - open <= longest_quoted_name &&
                                   close != std::string::npos && done <= open;) {
      if (const Op op = find(kind, message.substr(open + 1, close - open - 1))) link(open, close + 1, op);
    }
  }
  parts.emplace_back(Value::Map{{"text", message.substr(done)}, {"address", {}}});
  return parts;
}

Value::List linked_texts(const Value::List& messages, const OperatorIndex& index) {
  Value::List texts;
  for (const Value& message : messages) texts.emplace_back(Value::Map{{"parts", index.linked(text_of(message))}});
  return texts;
}

}  // namespace tflpipe::view
