#include "format/metadata/adoption.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "format/metadata/attachments.h"
#include "format/metadata/document.h"
#include "tflpipe/error.h"

namespace tflpipe::metadata {
namespace {

using NewNames = std::map<std::string, std::string>;

[[noreturn]] void refuse_other(std::string_view reason) {
  throw ModelError(
      fmt::format("the other model's {0} cannot be carried over: {1}. To go on without it, first run "
                  "that model through `set-metadata: {{remove: [{0}]}}`",
                  entry_name, reason));
}

/// Null if it has none.
Value root_of_other(const Model& other) {
  const Metadata* entry = find_entry(other);
  if (entry == nullptr) return {};
  const std::optional<Document> document = decode(entry->data);
  if (!document) refuse_other("it is damaged, or of an unknown format");
  if (!document->unknown.empty()) refuse_other(document->unknown + " is newer than this tflpipe knows");
  return document->root;
}

void append(Value& table, const std::string& key, const Value::List& more) {
  Value::List list = items(table[key]);
  list.insert(list.end(), more.begin(), more.end());
  if (!more.empty()) table.set(key, list);
}

/// What their table says of the tensors that have counterparts.
Value carried_part(const Value& theirs, const Counterparts& counterparts) {
  if (!items(theirs["custom_metadata"]).empty()) refuse_other("its custom part may depend on its own inputs");
  Value carried = theirs;
  for (const auto& [side, tensors] : counterparts) {
    Value::List described = items(theirs[tensors_key(side)]);
    if (!described.empty() && described.size() != tensors.size())
      refuse_other(fmt::format("it describes {} {}s of {}", described.size(), to_string(side), tensors.size()));
    for (std::size_t index = 0; index < described.size(); ++index) {
      if (!tensors[index]) described[index] = Value::Map{};
    }
    carried.set(tensors_key(side), described);
    if (std::ranges::count(tensors, Tensor()) == std::ssize(tensors)) carried.set(units_key(side), {});
  }
  return carried;
}

/// Attaches their files, but for the `unwanted`. One whose name is taken by another file gets a new one.
NewNames adopt_files(Model& model, const Model& other, const std::set<std::string>& unwanted) {
  NewNames new_names;
  if (other.appended_zip().empty()) return new_names;
  std::vector<Metadata> files = read_attachments(model.appended_zip());
  for (Metadata& file : read_attachments(other.appended_zip())) {
    if (unwanted.contains(file.name)) continue;
    std::string& name = new_names[file.name] = file.name;
    const auto clashes = [&](const Metadata& ours) { return ours.name == name && ours.data != file.data; };
    while (std::ranges::any_of(files, clashes)) name.insert(0, "merged_");
    if (std::ranges::count(files, name, &Metadata::name) == 0) files.push_back({name, file.data});
  }
  model.set_appended_zip(write_attachments(files));
  return new_names;
}

void adopt_side(Value& ours, const Value& theirs, Side side, Graph graph, const std::vector<Tensor>& counterparts) {
  const std::vector<Tensor> tensors = tensors_on(side, graph);
  Value::List described = items(ours[tensors_key(side)]);
  if (described.size() != tensors.size()) described = items(plain_subgraph(graph)[tensors_key(side)]);
  NewNames new_names;
  for (std::size_t index = 0; Value description : items(theirs[tensors_key(side)])) {
    const Tensor tensor = counterparts[index++];
    if (!tensor) continue;
    Value& place = described[std::ranges::find(tensors, tensor) - tensors.begin()] = {};
    std::string& name = new_names[text_of(description["name"])] = text_of(description["name"]);
    while (std::ranges::any_of(described, [&](const Value& taken) { return taken["name"] == name; }))
      description.set("name", name.insert(0, "merged_"));
    place = description;
  }
  ours.set(tensors_key(side), described);
  append(ours, groups_key(side), regrouped(theirs[groups_key(side)], new_names));
  append(ours, units_key(side), items(theirs[units_key(side)]));
}

void adopt_credits(Value& ours, const Value& theirs) {
  for (const char* key : {"author", "license"}) {
    const std::string first = text_of(ours[key]);
    const std::string second = text_of(theirs[key]);
    if (!second.empty() && second != first)
      ours.set(key, first.empty() ? second : fmt::format("{}; {}", first, second));
  }
  const char* version = "min_parser_version";
  if (strverscmp(text_of(theirs[version]).c_str(), text_of(ours[version]).c_str()) > 0)
    ours.set(version, theirs[version]);
}

}  // namespace

void adopt_descriptions(Graph graph, const Model& other, const Counterparts& counterparts) {
  Model& model = graph.model();
  Value theirs = root_of_other(other);
  std::set<std::string> unwanted = named_files(theirs);
  const Value::List their_tables = items(theirs["subgraph_metadata"]);
  if (!theirs.is_null()) {
    theirs.set("subgraph_metadata",
               Value::List{carried_part(their_tables.empty() ? Value::Map{} : their_tables.front(), counterparts)});
  }
  for (const std::string& name : named_files(theirs)) unwanted.erase(name);
  const NewNames new_names = adopt_files(model, other, unwanted);
  if (theirs.is_null()) return;
  theirs = with_files(theirs, [&](Value file, std::string_view /*list*/) {
    if (const auto name = new_names.find(text_of(file["name"])); name != new_names.end())
      file.set("name", name->second);
    return file;
  });

  Document document{theirs};
  document.root.set("subgraph_metadata", {});
  if (const Metadata* entry = find_entry(model)) {
    const std::optional<Document> ours = decode(entry->data);
    if (!ours) refuse("it is damaged, or of an unknown format");
    document = *ours;
    adopt_credits(document.root, theirs);
    append(document.root, "associated_files", items(theirs["associated_files"]));
  }
  const std::vector<Graph> graphs = model.graphs();
  const std::size_t place = std::ranges::find(graphs, graph) - graphs.begin();
  Value::List tables = items(document.root["subgraph_metadata"]);
  while (tables.size() <= place) tables.push_back(plain_subgraph(graphs[tables.size()]));
  const Value their_table = theirs["subgraph_metadata"].as_list().front();
  for (const auto& [side, tensors] : counterparts) adopt_side(tables[place], their_table, side, graph, tensors);
  append(tables[place], "associated_files", items(their_table["associated_files"]));
  document.root.set("subgraph_metadata", tables);
  store(model, document);
}

}  // namespace tflpipe::metadata
