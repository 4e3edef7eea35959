#include "view/metadata_view.h"

#include <fmt/core.h>

#include "format/metadata/document.h"
#include "format/metadata/subgraph.h"
#include "format/text/joined.h"
#include "view/table.h"

namespace tflpipe::view {
namespace {

using metadata::items;

/// With the size of each custom part in place of its bytes.
Value without_bytes(Value table) {
  Value::List custom = items(table["custom_metadata"]);
  for (Value& part : custom)
    part = Value::Map{{"name", part["name"]}, {"bytes", metadata::text_of(part["data"]).size()}};
  if (!custom.empty()) table.set("custom_metadata", custom);
  return table;
}

/// On one line, such as `NormalizationOptions, mean 127.5, std 127.5`.
std::string brief(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::String: return value.as_string();
    case Value::Kind::Real: return fmt::format("{:g}", value.as_real());
    case Value::Kind::List: return text::joined(value.as_list(), " ", brief);
    case Value::Kind::Map: break;
    default: return to_json(value);
  }
  std::vector<std::string> parts;
  for (const auto& [key, field] : value.as_map()) {
    const std::string text = brief(field);
    if (key == "options_type" || key == "content_properties_type") parts.push_back(text);
    else if (text.empty() || key == "description") continue;
    else if (key == "name" || key == "options" || key == "content_properties") parts.push_back(text);
    else parts.push_back(fmt::format(fmt::runtime(field.kind() == Value::Kind::Map ? "{} ({})" : "{} {}"), key, text));
  }
  return text::joined(parts, ", ", std::identity());
}

/// A row for each field, or for each item of a list of tables, but for those that have tables of their own.
std::string fields_table(const std::string& title, const Value& fields) {
  Table table(title, "<<");
  for (const auto& [key, field] : fields.as_map()) {
    if (key == "subgraph_metadata" || key.ends_with("_tensor_metadata")) continue;
    const bool has_rows = field.kind() == Value::Kind::List && key != "dimension_names";
    for (const Value& item : has_rows ? field.as_list() : Value::List{field}) {
      if (const std::string text = brief(item); !text.empty()) table.add({key, text});
    }
  }
  return table.text();
}

}  // namespace

Value describe_metadata(const Model& model) {
  const Metadata* entry = metadata::find_entry(model);
  if (entry == nullptr) return {};
  const std::optional<metadata::Document> document = metadata::decode(entry->data);
  if (!document) return Value::Map{{"damaged", true}};
  Value root = document->root;
  Value::List tables = items(root["subgraph_metadata"]);
  for (Value& table : tables) table = without_bytes(table);
  if (!tables.empty()) root.set("subgraph_metadata", tables);
  if (!document->unknown.empty()) root.set("unknown", document->unknown);
  return root;
}

std::string metadata_tables(const Model& model) {
  const Value root = describe_metadata(model);
  if (root.is_null()) return {};
  std::string text = fields_table("TFLITE_METADATA", root);
  for (int graph = 0; const Value& table : items(root["subgraph_metadata"])) {
    text += fields_table(fmt::format("TFLITE_METADATA of subgraph {}", graph), table);
    const std::string place = graph == 0 ? "" : fmt::format(" of subgraph {}", graph);
    for (const metadata::Side side : metadata::both_sides) {
      for (int index = 0; const Value& tensor : items(table[tensors_key(side)]))
        text += fields_table(fmt::format("TFLITE_METADATA of {} {}{}", to_string(side), index++, place), tensor);
    }
    ++graph;
  }
  return text;
}

}  // namespace tflpipe::view
