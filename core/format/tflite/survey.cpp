#include "format/tflite/survey.h"

#include <fmt/core.h>
#include <schema_generated.h>

#include <algorithm>

#include "format/tflite/foreign.h"
#include "format/tflite/reflection.h"
#include "tflpipe/error.h"

namespace tflpipe::tflite {
namespace {

using flatbuffers::Table;

std::string_view short_name(const reflection::Object& object) {
  const std::string_view name = object.name()->string_view();
  return name.substr(name.rfind('.') + 1);
}

// Visits all that the root reaches. The verifier has already checked the bounds of every field that the schema knows.
class Walk {
 public:
  explicit Walk(const Bytes& file)
      : start_(reinterpret_cast<const std::uint8_t*>(file.data())),
        allowance_((4 * file.size()) + (std::size_t{1} << 24)) {}

  std::size_t end() const { return end_; }

  void visit(const Table& table, const reflection::Object& object) {
    reach(table.GetVTable(), flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable()));
    reach(&table, sizeof(flatbuffers::soffset_t));
    refuse_unknown_fields(table, object);
    for (const reflection::Field* field : *object.fields()) {
      if (const std::uint8_t* address = table.GetAddressOf(field->offset())) {
        reach(address, flatbuffers::GetTypeSize(field->type()->base_type()));
        visit_field(table, object, *field);
      }
    }
  }

 private:
  void reach(const void* address, std::size_t size) {
    end_ = std::max(end_, (static_cast<const std::uint8_t*>(address) - start_) + size);
  }

  // Tables may share a list, so a small file could stand for a huge model.
  void charge(std::size_t size) {
    if (size > allowance_) throw ModelError("the model's tables repeat far more data than the file holds");
    allowance_ -= size;
  }

  static void refuse_unknown_fields(const Table& table, const reflection::Object& object) {
    const int slots = (flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable()) / 2) - 2;
    for (int id = static_cast<int>(object.fields()->size()); id < slots; ++id) {
      if (!table.CheckField(flatbuffers::FieldIndexToOffset(id))) continue;
      throw ModelError(
          fmt::format("field {} of {} is newer than this tflpipe knows, and would be lost", id, short_name(object)));
    }
  }

  void visit_field(const Table& table, const reflection::Object& object, const reflection::Field& field) {
    const reflection::Type& type = *field.type();
    const auto* target =
        type.base_type() > reflection::Double ? table.GetPointer<const Table*>(field.offset()) : nullptr;
    if (type.base_type() == reflection::Obj) {
      visit(*target, *wire_schema().objects()->Get(type.index()));
    } else if (type.base_type() == reflection::Union) {
      const int tag = table.GetField<std::uint8_t>(field.offset() - sizeof(flatbuffers::voffset_t), 0);
      const reflection::Object* member = union_member(*wire_schema().enums()->Get(type.index()), tag);
      if (member != nullptr) return visit(*target, *member);
      if (tag == 0) return;
      throw ModelError(fmt::format("kind {} of {}.{} is newer than this tflpipe knows", tag, short_name(object),
                                   field.name()->str()));
    } else if (type.base_type() == reflection::String) {
      const std::size_t size = sizeof(flatbuffers::uoffset_t) + flatbuffers::GetFieldS(table, field)->size() + 1;
      reach(target, size);
      charge(size);
    } else if (type.base_type() == reflection::Vector) {
      const auto& items = *table.GetPointer<const flatbuffers::Vector<flatbuffers::Offset<Table>>*>(field.offset());
      const std::size_t size =
          sizeof(flatbuffers::uoffset_t) + (items.size() * flatbuffers::GetTypeSize(type.element()));
      reach(target, size);
      if (short_name(object) != "Buffer") charge(size);
      if (type.element() != reflection::Obj) return;
      for (const Table* item : items) visit(*item, *wire_schema().objects()->Get(type.index()));
    }
  }

  const std::uint8_t* start_;
  std::size_t allowance_;
  std::size_t end_ = 0;
};

}  // namespace

bool has_identifier(std::span<const std::byte> file) {
  return file.size() >= 8 && schema::ModelBufferHasIdentifier(file.data());
}

std::size_t survey(const Bytes& file) {
  if (!has_identifier(file.span())) throw ModelError("not a .tflite model: " + describe_foreign(file.text()));
  constexpr flatbuffers::uoffset_t max_depth = 64;
  const std::size_t size = std::min<std::size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(file.data()), size, max_depth, (size / 4) + 1);
  if (!schema::VerifyModelBuffer(verifier)) {
    throw ModelError(
        fmt::format("a truncated or damaged .tflite model: its tables do not fit its {} bytes", file.size()));
  }
  Walk walk(file);
  walk.visit(*flatbuffers::GetRoot<Table>(file.data()), *wire_schema().root_table());
  return std::min(walk.end(), file.size());
}

}  // namespace tflpipe::tflite
