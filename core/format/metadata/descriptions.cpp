#include "format/metadata/descriptions.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/metadata/attachments.h"
#include "tflpipe/error.h"

namespace tflpipe::metadata {
namespace {

/// The Task Library finds a detector's four outputs by these names, and if one is missing takes them in this order.
constexpr auto detector_roles =
    std::to_array<std::string_view>({"location", "category", "score", "number of detections"});

bool is_detector_by_order(const std::vector<TensorDescription>& outputs) {
  return outputs.size() == detector_roles.size() &&
         outputs[0].fields()["content"]["content_properties_type"] == "BoundingBoxProperties" &&
         outputs[1].has_file("TENSOR_VALUE_LABELS") &&
         !std::ranges::is_permutation(outputs, detector_roles, {}, &TensorDescription::name);
}

void tell_of_changes(const TensorDescription& description, const Value& old_fields, const TensorType& old_type,
                     Side side, Tensor tensor, Descriptions::News& news) {
  if (description.fields()["description"] != old_fields["description"])
    news.notes.push_back(fmt::format("TFLITE_METADATA loses outdated sentences about {}", describe(tensor)));
  const auto suits_apps = [](const TensorType& type) {
    return (type.dtype == DType::Float32 || type.dtype == DType::UInt8) && type.shape.rank() == 4 && type.shape[3] == 3;
  };
  if (side == Side::Input && description.is_picture() && suits_apps(old_type) && !suits_apps(tensor.type())) {
    news.warnings.push_back(
        fmt::format("{} is now {}, but the Task Library takes pictures only as float32 or uint8, "
                    "with their channels last",
                    describe(tensor), to_string(tensor.type())));
  }
}

void drop_orphaned_files(Model& model, const Value& old_root, const Value& root, Descriptions::News& news) {
  std::set<std::string> orphans = named_files(old_root);
  for (const std::string& name : named_files(root)) orphans.erase(name);
  if (orphans.empty()) return;
  std::vector<Metadata> files = read_attachments(model.appended_zip());
  for (const std::string& name : orphans) {
    if (std::erase_if(files, [&](const Metadata& file) { return file.name == name; }) > 0)
      news.notes.push_back(fmt::format("dropped '{}', which belonged to a lost input or output", printable(name)));
  }
  model.set_appended_zip(write_attachments(files));
}

}  // namespace

Descriptions::Descriptions(const Model& model) {
  const Metadata* entry = find_entry(model);
  if (entry == nullptr) return;
  document_ = decode(entry->data);
  const Value::List tables = document_ ? items(document_->root["subgraph_metadata"]) : Value::List(1);
  const std::vector<Graph> graphs = model.graphs();
  for (std::size_t index = 0; index < std::min(tables.size(), graphs.size()); ++index) {
    Part& part = parts_.emplace_back(Part{graphs[index].id(), tables[index], {}, {}});
    for (const Side side : both_sides) {
      const std::vector<Tensor> tensors = tensors_on(side, graphs[index]);
      const Value::List described = items(part.fields[tensors_key(side)]);
      std::vector<Port>& ports = part.ports[side];
      for (const Tensor tensor : tensors) {
        Port port{tensor.id(), tensor.name(), tensor.type(), {}, {}};
        if (described.size() == tensors.size()) {
          port.fields = described[ports.size()];
          port.description.emplace(port.fields, side, tensor);
        }
        ports.push_back(std::move(port));
      }
    }
  }
}

Descriptions::Part* Descriptions::part_of(Tensor tensor) {
  const auto part = std::ranges::find(parts_, tensor.graph().id(), &Part::graph_id);
  return part == parts_.end() ? nullptr : &*part;
}

TensorDescription* Descriptions::find(Side side, Tensor tensor) {
  Part* part = part_of(tensor);
  if (part == nullptr) return nullptr;
  const auto port = std::ranges::find(part->ports[side], tensor.id(), &Port::id);
  return port == part->ports[side].end() || !port->description ? nullptr : &*port->description;
}

void Descriptions::hand_over(Side side, Tensor old, Tensor successor) {
  Part* part = part_of(old);
  if (part == nullptr) return;
  for (Port& port : part->ports[side]) {
    if (port.id != old.id()) continue;
    port.id = successor.id();
    // Rewrites may give an output another tensor, but an input only gets one to hold something else.
    port.is_edited = side == Side::Input;
  }
}

void Descriptions::share_labels(Tensor old, Tensor output) {
  if (const TensorDescription* labelled = find(Side::Output, old))
    part_of(old)->new_outputs.try_emplace(output.id(), Side::Output, output).first->second.inherit_labels(*labelled);
}

bool Descriptions::is_same(const Port& port, Tensor tensor) {
  return port.id == tensor.id() && port.name == tensor.name() && port.type == tensor.type() && !port.is_edited &&
         (!port.description || port.description->fields() == port.fields);
}

bool Descriptions::is_current(const Model& model) const {
  const std::vector<Graph> graphs = model.graphs();
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    if (index >= graphs.size() || graphs[index].id() != parts_[index].graph_id) return false;
    for (const auto& [side, ports] : parts_[index].ports) {
      if (!std::ranges::equal(ports, tensors_on(side, graphs[index]), is_same)) return false;
    }
  }
  return true;
}

void Descriptions::rewrite_side(Value& fields, const Part& part, Side side, Graph graph, News& news) {
  const std::vector<Port>& ports = part.ports.at(side);
  const std::vector<Tensor> tensors = tensors_on(side, graph);
  if (std::ranges::equal(ports, tensors, is_same)) return;
  const auto survives = [&](const Port& port) { return std::ranges::count(tensors, port.id, &Tensor::id) > 0; };
  if (std::ranges::none_of(ports, survives)) fields.set(units_key(side), {});
  const std::size_t count = items(fields[tensors_key(side)]).size();
  if (count == 0) return;
  if (count != ports.size())
    refuse(fmt::format("it describes {} {}s, where the model had {}", count, to_string(side), ports.size()));

  std::vector<TensorDescription> old;
  for (const Port& port : ports) {
    old.push_back(port.description.value());
    if (!survives(port))
      news.notes.push_back(fmt::format("TFLITE_METADATA loses the {} '{}'", to_string(side), printable(port.name)));
  }
  const bool needs_roles =
      side == Side::Output && is_detector_by_order(old) && std::ranges::all_of(ports, survives) &&
      !std::ranges::equal(ports, std::span(tensors).first(std::min(count, tensors.size())), {}, &Port::id, &Tensor::id);
  Value::List described;
  std::map<std::string, std::string> new_names;
  for (const Tensor tensor : tensors) {
    // A tensor may be listed twice, with a description for each place.
    std::size_t index = described.size();
    if (index >= count || ports[index].id != tensor.id())
      index = std::ranges::find(ports, tensor.id(), &Port::id) - ports.begin();
    if (index == count) {
      const bool is_known = side == Side::Output && part.new_outputs.contains(tensor.id());
      described.push_back((is_known ? part.new_outputs.at(tensor.id()) : TensorDescription(side, tensor)).fields());
      continue;
    }
    TensorDescription description = old[index];
    description.follow(tensor);
    if (needs_roles) description.set_name(std::string(detector_roles.at(index)));
    tell_of_changes(description, ports[index].fields, ports[index].type, side, tensor, news);
    new_names[old[index].name()] = description.name();
    described.push_back(description.fields());
  }
  fields.set(tensors_key(side), described);
  if (!fields[groups_key(side)].is_null()) fields.set(groups_key(side), regrouped(fields[groups_key(side)], new_names));
}

Value Descriptions::rewritten(const Part& part, Graph graph, News& news) {
  Value fields = part.fields;
  for (const auto& [side, ports] : part.ports) {
    const auto keeps_place_and_size = [](const Port& port, Tensor tensor) {
      return port.id == tensor.id() &&
             (port.type.shape.rank() == 0 || port.type.shape.sizes() == tensor.shape().sizes());
    };
    // MediaPipe keeps a detector's anchors there, for one.
    if (const Value::List custom = items(fields["custom_metadata"]);
        !custom.empty() && !std::ranges::equal(ports, tensors_on(side, graph), keeps_place_and_size)) {
      refuse(fmt::format("its custom part '{}' may depend on the order and shapes of the {}s",
                         printable(text_of(custom.front()["name"])), to_string(side)));
    }
    rewrite_side(fields, part, side, graph, news);
  }
  return fields;
}

Descriptions::News Descriptions::write(Model& model) const {
  News news;
  if (find_entry(model) == nullptr || is_current(model)) return news;
  if (!document_) refuse("it is damaged, or of an unknown format");
  Value::List tables;
  std::size_t described = 1;
  for (const Graph graph : model.graphs()) {
    const auto part = std::ranges::find(parts_, graph.id(), &Part::graph_id);
    tables.push_back(part == parts_.end() ? plain_subgraph(graph) : rewritten(*part, graph, news));
    if (part != parts_.end()) described = tables.size();
  }
  tables.resize(described);
  for (const Part& part : parts_) {
    if (!model.graph(part.graph_id)) news.notes.emplace_back("TFLITE_METADATA loses what it said of a removed graph");
  }
  Document document = *document_;
  document.root.set("subgraph_metadata", tables);
  store(model, document);
  drop_orphaned_files(model, document_->root, document.root, news);
  return news;
}

void Descriptions::write(PassContext& context) const {
  const News news = write(context.model());
  for (const std::string& note : news.notes) context.note(note);
  for (const std::string& warning : news.warnings) context.warn(warning);
}

}  // namespace tflpipe::metadata
