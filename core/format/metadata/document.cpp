#include "format/metadata/document.h"

#include <flatbuffers/reflection.h>
#include <fmt/core.h>
#include <metadata_bfbs_generated.h>
#include <metadata_generated.h>

#include <algorithm>
#include <map>

#include "tflpipe/error.h"

namespace tflpipe::metadata {
namespace {

using flatbuffers::Table;
using Offset = flatbuffers::Offset<void>;
using reflection::Field;
using reflection::Object;

const reflection::Schema& schema() {
  // Copied, since the generated array is not aligned.
  static const Bytes aligned = Bytes::copy_of(
      std::as_bytes(std::span(wire::ModelMetadataBinarySchema::data(), wire::ModelMetadataBinarySchema::size())));
  return *reflection::GetSchema(aligned.data());
}

const Object& table_of(const reflection::Type& type) { return *schema().objects()->Get(type.index()); }
const auto& members_of(const Field& field) { return *schema().enums()->Get(field.type()->index())->values(); }

const reflection::EnumVal& member_named(const Field& field, const Value& name) {
  const auto& members = members_of(field);
  return **std::find_if(members.begin(), members.end(),
                        [&](const auto* member) { return member->name()->string_view() == name.as_string(); });
}

std::string_view short_name(const Object& object) {
  const std::string_view name = object.name()->string_view();
  return name.substr(name.rfind('.') + 1);
}

std::vector<const Field*> fields_in_order(const Object& object) {
  std::vector<const Field*> fields(object.fields()->size());
  for (const Field* field : *object.fields()) fields[field->id()] = field;
  return fields;
}

// The verifier has already checked the bounds of every field that the schema knows.
class Decoder {
 public:
  explicit Decoder(std::size_t size) : allowance_(static_cast<std::int64_t>(4 * size) + (1 << 20)) {}

  const std::string& unknown() const { return unknown_; }
  /// Tables may share a list, so a few bytes could stand for a huge tree.
  bool is_overdrawn() const { return allowance_ < 0; }

  Value table(const Table& table, const Object& object) {
    const int slots = (flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable()) / 2) - 2;
    allowance_ -= slots;
    Value::Map entries;
    if (is_overdrawn()) return entries;
    for (int id = static_cast<int>(object.fields()->size()); id < slots; ++id) {
      if (table.CheckField(flatbuffers::FieldIndexToOffset(id)))
        unknown_ = fmt::format("field {} of {}", id, short_name(object));
    }
    for (const Field* field : fields_in_order(object)) {
      const Value value = table.CheckField(field->offset()) ? read(table, object, *field) : Value();
      if (!value.is_null()) entries.emplace_back(field->name()->str(), value);
    }
    return entries;
  }

 private:
  Value read(const Table& owner, const Object& object, const Field& field) {
    switch (field.type()->base_type()) {
      case reflection::Float: return owner.GetField<float>(field.offset(), 0);
      case reflection::String: return text(*flatbuffers::GetFieldS(owner, field));
      case reflection::Obj: return table(*owner.GetPointer<const Table*>(field.offset()), table_of(*field.type()));
      case reflection::Vector: return list(owner, field);
      case reflection::Union: return member(owner, object, field);
      default: break;
    }
    const std::int64_t number = flatbuffers::GetAnyFieldI(owner, field);
    const auto* named = field.type()->index() < 0 ? nullptr : members_of(field).LookupByKey(number);
    return named == nullptr ? Value(number) : Value(named->name()->str());
  }

  Value member(const Table& owner, const Object& object, const Field& field) {
    const int tag = owner.GetField<std::uint8_t>(field.offset() - sizeof(flatbuffers::voffset_t), 0);
    if (tag == 0) return {};
    if (const auto* kind = members_of(field).LookupByKey(tag))
      return table(*owner.GetPointer<const Table*>(field.offset()), table_of(*kind->union_type()));
    unknown_ = fmt::format("kind {} of {}.{}", tag, short_name(object), field.name()->str());
    return {};
  }

  Value text(const flatbuffers::Vector<char>& characters) {
    allowance_ -= characters.size();
    return is_overdrawn() ? std::string() : std::string(characters.data(), characters.size());
  }

  template <class T, class Read>
  Value each(const Table& owner, const Field& field, const Read& read_item) {
    const auto& stored = *owner.GetPointer<const flatbuffers::Vector<T>*>(field.offset());
    allowance_ -= std::int64_t{4} * stored.size();
    Value::List values;
    for (flatbuffers::uoffset_t index = 0; index < stored.size() && !is_overdrawn(); ++index)
      values.emplace_back(read_item(stored.Get(index)));
    return values;
  }

  Value list(const Table& owner, const Field& field) {
    switch (field.type()->element()) {
      case reflection::UByte: return text(*owner.GetPointer<const flatbuffers::Vector<char>*>(field.offset()));
      case reflection::Float: return each<float>(owner, field, std::identity());
      case reflection::UInt: return each<std::uint32_t>(owner, field, std::identity());
      case reflection::String:
        return each<flatbuffers::Offset<flatbuffers::String>>(owner, field,
                                                              [&](const auto* item) { return text(*item); });
      default:
        return each<flatbuffers::Offset<Table>>(
            owner, field, [&](const Table* item) { return table(*item, table_of(*field.type())); });
    }
  }

  std::int64_t allowance_;
  std::string unknown_;
};

class Encoder {
 public:
  Bytes finish(const Value& root) {
    builder_.ForceDefaults(true);
    builder_.Finish(table(root, *schema().root_table()), wire::ModelMetadataIdentifier());
    return Bytes::copy_of(std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize())));
  }

 private:
  Offset table(const Value& entries, const Object& object) {
    std::vector<const Field*> fields = fields_in_order(object);
    std::erase_if(fields, [&](const Field* field) { return entries[field->name()->str()].is_null(); });
    std::map<int, Offset> children;
    for (const Field* field : fields) {
      if (field->type()->base_type() > reflection::Double) children[field->id()] = child(entries, *field);
    }
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const Field* field : fields) {
      if (children.contains(field->id())) builder_.AddOffset(field->offset(), children[field->id()]);
      else add_scalar(*field, entries[field->name()->str()]);
    }
    return builder_.EndTable(start);
  }

  void add_scalar(const Field& field, const Value& value) {
    const reflection::BaseType type = field.type()->base_type();
    if (type == reflection::Float) return builder_.AddElement(field.offset(), static_cast<float>(value.as_real()), 0.F);
    const std::int64_t number = value.kind() == Value::Kind::Int ? value.as_int() : member_named(field, value).value();
    if (flatbuffers::GetTypeSize(type) == 1) builder_.AddElement<std::uint8_t>(field.offset(), number, 0);
    else builder_.AddElement<std::uint32_t>(field.offset(), number, 0);
  }

  Offset child(const Value& entries, const Field& field) {
    const std::string name = field.name()->str();
    switch (field.type()->base_type()) {
      case reflection::String: return builder_.CreateString(entries[name].as_string()).Union();
      case reflection::Obj: return table(entries[name], table_of(*field.type()));
      case reflection::Union:
        return table(entries[name], table_of(*member_named(field, entries[name + "_type"]).union_type()));
      default: return list(entries[name], *field.type());
    }
  }

  template <class Write>
  Offset each(const Value& values, const Write& write_item) {
    std::vector<std::invoke_result_t<Write, Value>> stored;
    std::ranges::transform(values.as_list(), std::back_inserter(stored), write_item);
    return builder_.CreateVector(stored).Union();
  }

  Offset list(const Value& values, const reflection::Type& type) {
    switch (type.element()) {
      case reflection::UByte:
        builder_.ForceVectorAlignment(values.as_string().size(), 1, 16);
        return builder_.CreateVector(values.as_string().data(), values.as_string().size()).Union();
      case reflection::Float: return each(values, [](const Value& item) { return static_cast<float>(item.as_real()); });
      case reflection::UInt:
        return each(values, [](const Value& item) { return static_cast<std::uint32_t>(item.as_int()); });
      case reflection::String:
        return each(values, [&](const Value& item) { return builder_.CreateString(item.as_string()); });
      default: return each(values, [&](const Value& item) { return table(item, table_of(type)); });
    }
  }

  flatbuffers::FlatBufferBuilder builder_;
};

}  // namespace

const Metadata* find_entry(const Model& model) {
  const auto entry = std::ranges::find(model.metadata(), entry_name, &Metadata::name);
  return entry == model.metadata().end() ? nullptr : &*entry;
}

std::optional<Document> decode(const Bytes& bytes) {
  if (bytes.size() < 8 || bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return std::nullopt;
  const Bytes aligned = Bytes::copy_of(bytes.span());
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(aligned.data()), aligned.size());
  if (!wire::VerifyModelMetadataBuffer(verifier)) return std::nullopt;
  Decoder decoder(aligned.size());
  Value root = decoder.table(*flatbuffers::GetRoot<Table>(aligned.data()), *schema().root_table());
  if (decoder.is_overdrawn()) return std::nullopt;
  return Document{std::move(root), decoder.unknown()};
}

Bytes encode(const Value& root) { return Encoder().finish(root); }

void store(Model& model, const Document& document) {
  if (!document.unknown.empty()) refuse(document.unknown + " is newer than this tflpipe knows");
  std::vector<Metadata> entries = model.metadata();
  if (find_entry(model) == nullptr) entries.push_back({std::string(entry_name), {}});
  Bytes& data = std::ranges::find(entries, entry_name, &Metadata::name)->data;
  const Bytes bytes = encode(document.root);
  data = bytes == data ? Bytes::copy_of(std::string(bytes.text()) + std::string(4, '\0')) : bytes;
  model.set_metadata(std::move(entries));
}

Value::List items(const Value& list) { return list.is_null() ? Value::List() : list.as_list(); }

std::vector<double> numbers(const Value& list) {
  std::vector<double> result;
  for (const Value& item : items(list)) result.push_back(item.as_real());
  return result;
}

std::string text_of(const Value& text) { return text.is_null() ? "" : text.as_string(); }

void refuse(std::string_view reason) {
  throw ModelError(
      fmt::format("{0} cannot be kept true: {1}. To go on without it, start with the step "
                  "`set-metadata: {{remove: [{0}]}}`, or first run the pass strip",
                  entry_name, reason));
}

}  // namespace tflpipe::metadata
