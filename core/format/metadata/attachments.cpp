#include "format/metadata/attachments.h"

#include <fmt/core.h>

#include "format/metadata/document.h"
#include "support/archive/archive.h"
#include "tflpipe/error.h"

namespace tflpipe::metadata {

std::vector<Metadata> read_attachments(const Bytes& zip) try {
  constexpr std::int64_t max_unpacked_bytes = std::int64_t{1} << 30;
  std::vector<Metadata> files;
  if (zip.empty()) return files;
  archive::Reader reader(zip.span(), archive::Format::Zip, max_unpacked_bytes);
  while (const auto entry = reader.next()) files.push_back({entry->name, reader.read_rest()});
  return files;
} catch (const ModelError& error) {
  throw ModelError(std::string("the attached files: ") + error.what());
}

Bytes write_attachments(const std::vector<Metadata>& files) {
  if (files.empty()) return {};
  return archive::write_zip(files.size(),
                            [&](std::size_t index) { return archive::File{files[index].name, files[index].data}; });
}

Value with_files(const Value& part, const std::function<Value(const Value& file, std::string_view list)>& edit) {
  if (part.kind() != Value::Kind::Map) return part;
  Value::Map fields = part.as_map();
  for (auto& [key, field] : fields) {
    if (field.kind() != Value::Kind::List) {
      field = with_files(field, edit);
      continue;
    }
    const bool lists_files = key == "associated_files" || key == "vocab_file" || key == "sentencePiece_model";
    Value::List list = field.as_list();
    for (Value& item : list) item = lists_files ? edit(item, key) : with_files(item, edit);
    std::erase(list, Value());
    field = list;
  }
  return fields;
}

std::set<std::string> named_files(const Value& part) {
  std::set<std::string> names;
  with_files(part, [&](const Value& file, std::string_view /*list*/) {
    names.insert(text_of(file["name"]));
    return file;
  });
  return names;
}

void forget_removed_files(const Model& before, Model& model) {
  const Metadata* entry = find_entry(model);
  if (entry == nullptr || before.appended_zip() == model.appended_zip()) return;
  const std::optional<Document> document = decode(entry->data);
  if (!document || named_files(document->root).empty()) return;
  std::set<std::string> removed;
  for (const Metadata& file : read_attachments(before.appended_zip())) removed.insert(file.name);
  for (const Metadata& file : read_attachments(model.appended_zip())) removed.erase(file.name);

  const Value root = with_files(document->root, [&](const Value& file, std::string_view list) {
    if (!removed.contains(text_of(file["name"]))) return file;
    if (list != "associated_files" || file["type"] == "TENSOR_AXIS_SCORE_CALIBRATION")
      refuse(fmt::format("it needs the file '{}', which is no longer attached", printable(text_of(file["name"]))));
    return Value();
  });
  if (root != document->root) store(model, {root, document->unknown});
}

}  // namespace tflpipe::metadata
