// Passes for what a file carries beside its graphs.

#include <fmt/core.h>

#include "format/metadata/attachments.h"
#include "format/metadata/document.h"
#include "format/tflite/lifted_metadata.h"
#include "interface.h"
#include "passes.h"
#include "support/files/read.h"
#include "tflpipe/error.h"
#include "verify/model_change.h"

namespace tflpipe::edit {
namespace {

using metadata::read_attachments;
using metadata::write_attachments;
using Entries = std::vector<Metadata>;

/// Takes the place of the first entry of its name, and removes any others.
void put(Entries& entries, Metadata entry) {
  const auto place = std::ranges::find(entries, entry.name, &Metadata::name) - entries.begin();
  std::erase_if(entries, [&](const Metadata& old) { return old.name == entry.name; });
  entries.insert(entries.begin() + place, std::move(entry));
}

void put_entry(Entries& entries, const std::string& name, Bytes data) {
  if (name == tflite::plan_name || name == tflite::dependencies_name || name == tflite::compression_name) {
    throw UsageError(fmt::format("'{}' points into the graph, so it cannot be set by hand", name));
  }
  put(entries, {name, std::move(data)});
}

void require_present(const std::string& name, const Entries& entries, const Entries& files) {
  Names present;
  for (const Entries* list : {&entries, &files})
    std::ranges::transform(*list, std::back_inserter(present), &Metadata::name);
  if (!contains(present, name)) {
    throw UsageError(fmt::format("there is no metadata entry or attached file '{}'{}", printable(name),
                                 did_you_mean(name, present)));
  }
}

struct MetadataOptions {
  Option<Mapping<std::string>> entries{"entries", "Metadata entries to set, as text by name"};
  Option<Mapping<Path>> entry_files{"entry_files", "Metadata entries to set, as files by name"};
  Option<std::vector<Path>> files{"files", "Files to attach, such as labels; each replaces one of its name"};
  Option<Names> remove{"remove", "Entries and attached files to remove"};
  Option<std::optional<std::string>> description{"description", "The model's description"};
};

void set_metadata(PassContext& context, const MetadataOptions& options) {
  Model& model = context.model();
  const std::uint64_t revision = model.revision();
  const Names removed = context.get(options.remove);
  const std::vector<Path> attached = context.get(options.files);
  Entries entries = model.metadata();
  Entries files = removed.empty() && attached.empty() ? Entries{} : read_attachments(model.appended_zip());

  for (const std::string& name : removed) require_present(name, entries, files);
  const auto is_removed = [&](const Metadata& entry) { return contains(removed, entry.name); };
  const bool loses_entries = std::erase_if(entries, is_removed) > 0;
  for (const auto& [name, text] : context.get(options.entries)) put_entry(entries, name, Bytes::copy_of(text));
  for (const auto& [name, file] : context.get(options.entry_files))
    put_entry(entries, name, files::read_file(file.path));
  if (loses_entries || !context.get(options.entries).empty() || !context.get(options.entry_files).empty())
    model.set_metadata(entries);

  const bool loses_files = std::erase_if(files, is_removed) > 0;
  for (const Path& file : attached)
    put(files, {file.path.substr(file.path.rfind('/') + 1), files::read_file(file.path)});
  if (loses_files || !attached.empty()) model.set_appended_zip(write_attachments(files));

  if (const auto description = context.get(options.description)) model.set_description(*description);
  if (model.revision() == revision)
    throw UsageError("give `entries`, `entry_files`, `files`, `remove` or `description`");
}

/// Callers find inputs and outputs by name, so those stay.
void strip_names(Model& model) {
  for (const Graph graph : model.graphs()) {
    const bool is_called = contains(entry_graphs(model), graph);
    for (const Tensor tensor : graph.tensors()) {
      if (!tensor.name().empty() && !(is_called && is_on_interface(tensor))) tensor.set_name("");
    }
  }
}

void strip_metadata(PassContext& context, Names kept) {
  Model& model = context.model();
  Entries entries = model.metadata();
  Entries files = kept.empty() ? Entries{} : read_attachments(model.appended_zip());
  for (const std::string& name : kept) require_present(name, entries, files);
  if (const Metadata* entry = metadata::find_entry(model)) {
    if (!contains(kept, entry->name))
      context.warn("TFLITE_METADATA is removed; MediaPipe and the Task Library cannot load the model without it");
    else if (const auto document = metadata::decode(entry->data))
      std::ranges::copy(metadata::named_files(document->root), std::back_inserter(kept));
  }
  const auto goes = [&](const Metadata& entry) { return !contains(kept, entry.name); };
  if (std::erase_if(entries, goes) > 0) model.set_metadata(entries);
  if (std::erase_if(files, goes) > 0 || (files.empty() && !model.appended_zip().empty()))
    model.set_appended_zip(write_attachments(files));
  if (!model.description().empty()) model.set_description("");
}

}  // namespace

Pass set_metadata_pass() {
  const MetadataOptions options;
  return {.name = "set-metadata",
          .summary = "Sets or removes metadata entries, attached files and the description",
          .options = {options.entries, options.entry_files, options.files, options.remove, options.description},
          .run = [options](PassContext& context) { set_metadata(context, options); }};
}

Pass strip_pass() {
  const Option<bool> names("names", "Remove the names of all tensors but the inputs and outputs", true);
  const Option<bool> debug("debug", "Remove recorded ranges and links to debug information", true);
  const Option<bool> metadata("metadata",
                              "Remove metadata entries, attached files and the description; a memory plan stays", true);
  const Option<Names> keep(
      "keep", "Metadata entries and attached files to keep; TFLITE_METADATA keeps the files that it names");
  return {.name = "strip",
          .summary = "Removes what the runtime does not need: names, debug data and metadata",
          .options = {names, debug, metadata, keep},
          .run = [=](PassContext& context) {
            if (context.get(names)) strip_names(context.model());
            if (context.get(debug)) context.model().clear_debug_data();
            if (context.get(metadata)) strip_metadata(context, context.get(keep));
          }};
}

}  // namespace tflpipe::edit
