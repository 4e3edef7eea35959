#include "format/tflite/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "format/tflite/option_check.h"
#include "format/tflite/reflection.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace tflite {
namespace {

using flatbuffers::FlatBufferBuilder;
using reflection::BaseType;

const reflection::Enum& first_union() {
  static const reflection::Enum& members = wire_enum("BuiltinOptions");
  return members;
}

const reflection::Enum& second_union() {
  static const reflection::Enum& members = wire_enum("BuiltinOptions2");
  return members;
}

const reflection::Object* table_of(OptionsTag tag) {
  return tag.first != 0 ? union_member(first_union(), tag.first) : union_member(second_union(), tag.second);
}

// Most tables are named after their operator, but for case and underscores.
std::string_view table_stem(OpCode code) {
  switch (code) {
    case OpCode::AveragePool2D:
    case OpCode::L2Pool2D:
    case OpCode::MaxPool2D: return "POOL2D";
    case OpCode::Mean:
    case OpCode::Sum:
    case OpCode::ReduceAll:
    case OpCode::ReduceAny:
    case OpCode::ReduceMax:
    case OpCode::ReduceMin:
    case OpCode::ReduceProd: return "REDUCER";
    case OpCode::Maximum:
    case OpCode::Minimum: return "MAXIMUMMINIMUM";
    case OpCode::Multinomial:
    case OpCode::RandomStandardNormal:
    case OpCode::RandomUniform: return "RANDOM";
    case OpCode::Conv3DTranspose: return "CONV3D";
    case OpCode::L2Normalization: return "L2NORM";
    case OpCode::UnidirectionalSequenceRnn: return "SEQUENCERNN";
    default: return to_string(code);
  }
}

std::uint8_t tag_named(const reflection::Enum& members, std::string_view upper_case_name) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::toupper(a) == b; };
  for (const reflection::EnumVal* member : *members.values()) {
    if (std::ranges::equal(member->name()->string_view(), upper_case_name, same_letter)) return member->value();
  }
  return 0;
}

const reflection::Enum* enum_of(const reflection::Type& type) {
  return type.index() < 0 ? nullptr : wire_schema().enums()->Get(type.index());
}

Value integer_value(BaseType base, const reflection::Enum* names, std::int64_t number) {
  if (base == reflection::Bool) return number != 0;
  const reflection::EnumVal* named = names == nullptr ? nullptr : names->values()->LookupByKey(number);
  return named == nullptr ? Value(number) : Value(named->name()->string_view());
}

std::int64_t integer_of(const Value& value, const reflection::Enum* names) {
  if (value.is_null()) return 0;
  if (value.kind() == Value::Kind::Bool) return value.as_bool() ? 1 : 0;
  if (value.kind() != Value::Kind::String || names == nullptr) return value.as_int();
  std::vector<std::string> known;
  for (const reflection::EnumVal* named : *names->values()) {
    if (named->name()->string_view() == value.as_string()) return named->value();
    known.push_back(named->name()->str());
  }
  throw Error(
      fmt::format("there is no value '{}'{}", printable(value.as_string()), did_you_mean(value.as_string(), known)));
}

Value read_field(const flatbuffers::Table& table, const reflection::Field& field) {
  const reflection::Type& type = *field.type();
  if (flatbuffers::IsFloat(type.base_type())) return flatbuffers::GetAnyFieldF(table, field);
  if (flatbuffers::IsScalar(type.base_type())) {
    const std::int64_t number = flatbuffers::GetAnyFieldI(table, field);
    return number == 0 ? Value(0) : integer_value(type.base_type(), enum_of(type), number);
  }
  if (!table.CheckField(field.offset())) return {};
  if (type.base_type() == reflection::String) return flatbuffers::GetFieldS(table, field)->string_view();
  const flatbuffers::VectorOfAny& stored = *flatbuffers::GetFieldAnyV(table, field);
  const std::size_t width = flatbuffers::GetTypeSize(type.element());
  Value::List items;
  for (std::size_t index = 0; index < stored.size(); ++index) {
    // Copied, since the verifier does not hold 64-bit elements to their alignment.
    alignas(8) std::array<std::uint8_t, 8> element{};
    std::copy_n(stored.Data() + (index * width), width, element.begin());
    if (flatbuffers::IsFloat(type.element()))
      items.emplace_back(flatbuffers::GetAnyValueF(type.element(), element.data()));
    else
      items.push_back(
          integer_value(type.element(), enum_of(type), flatbuffers::GetAnyValueI(type.element(), element.data())));
  }
  return items;
}

// A scalar's bits, in the low bytes.
std::uint64_t bits_of(const Value& value, BaseType base, const reflection::Enum* names) {
  if (flatbuffers::IsFloat(base))
    return std::bit_cast<std::uint32_t>(value.is_null() ? 0.0F : static_cast<float>(value.as_real()));
  const std::int64_t number = integer_of(value, names);
  const std::size_t bits = 8 * flatbuffers::GetTypeSize(base);
  // Masks are given with or without a sign.
  if (bits < 64 && (number < -(std::int64_t{1} << (bits - 1)) || number >= std::int64_t{1} << bits))
    throw Error(fmt::format("{} does not fit an option of {} bits", number, bits));
  return number;
}

// A scalar's bits, or the offset of a string or list that has now been written; 0 for an absent one.
std::uint64_t encode_field(FlatBufferBuilder& builder, const reflection::Type& type, const Value& value) {
  if (flatbuffers::IsScalar(type.base_type())) return bits_of(value, type.base_type(), enum_of(type));
  if (type.base_type() == reflection::String) return value.is_null() ? 0 : builder.CreateString(value.as_string()).o;
  if (value.kind() != Value::Kind::List) return 0;
  const std::size_t width = flatbuffers::GetTypeSize(type.element());
  std::uint8_t* target = nullptr;
  const flatbuffers::uoffset_t offset = builder.CreateUninitializedVector(value.as_list().size(), width, &target);
  for (const Value& item : value.as_list()) {
    const std::uint64_t bits = bits_of(item, type.element(), enum_of(type));
    target = std::copy_n(reinterpret_cast<const std::uint8_t*>(&bits), width, target);
  }
  return offset;
}

void add_field(FlatBufferBuilder& builder, const reflection::Field& field, std::uint64_t bits) {
  const BaseType base = field.type()->base_type();
  if (!flatbuffers::IsScalar(base)) return builder.AddOffset(field.offset(), flatbuffers::Offset<void>(bits));
  const std::uint64_t fallback =
      flatbuffers::IsFloat(base) ? bits_of(field.default_real(), base, nullptr) : field.default_integer();
  switch (flatbuffers::GetTypeSize(base)) {
    case 1: return builder.AddElement<std::uint8_t>(field.offset(), bits, fallback);
    case 4: return builder.AddElement<std::uint32_t>(field.offset(), bits, fallback);
    default: return builder.AddElement<std::uint64_t>(field.offset(), bits, fallback);
  }
}

void refuse_strangers(const reflection::Object* table, const Attributes& attributes) {
  for (const auto& [name, value] : attributes.entries()) {
    if (table != nullptr && table->fields()->LookupByKey(name.c_str()) != nullptr) continue;
    throw Error(fmt::format("it has no option '{}'", printable(name)));
  }
}

}  // namespace

OptionsTag options_tag_for(OpCode code) {
  std::string name = std::string(table_stem(code)) + "OPTIONS";
  std::erase(name, '_');
  return {tag_named(first_union(), name), tag_named(second_union(), name)};
}

void read_options(OptionsTag tag, const void* table, Attributes& attributes) {
  const reflection::Object* object = table_of(tag);
  if (object == nullptr || table == nullptr) return;
  for (const reflection::Field* field : *object->fields()) {
    Value value = read_field(*static_cast<const flatbuffers::Table*>(table), *field);
    if (field->type()->base_type() == reflection::Bool) value = value == Value(true);
    attributes.set(field->name()->string_view(), std::move(value));
  }
}

flatbuffers::Offset<void> write_options(FlatBufferBuilder& builder, OptionsTag tag, const Attributes& attributes) {
  const reflection::Object* table = table_of(tag);
  refuse_strangers(table, attributes);
  if (table == nullptr) return {};
  std::vector<std::pair<const reflection::Field*, std::uint64_t>> fields;
  for (const reflection::Field* field : *table->fields()) {
    fields.emplace_back(field, encode_field(builder, *field->type(), attributes.get(field->name()->string_view())));
  }
  // The widest first, which leaves no padding.
  std::ranges::stable_sort(fields, std::greater{}, [](const auto& field) {
    return flatbuffers::GetTypeSize(field.first->type()->base_type());
  });
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (const auto& [field, bits] : fields) add_field(builder, *field, bits);
  return builder.EndTable(start);
}

void check_options(Op op) {
  FlatBufferBuilder scratch;
  write_options(scratch, options_tag_for(op.code()), op.attributes());
}

}  // namespace tflite

Value all_options(Op op) {
  const reflection::Object* table = tflite::table_of(tflite::options_tag_for(op.code()));
  if (table == nullptr) return op.attributes().entries();
  Value::Map options(table->fields()->size());
  for (const reflection::Field* field : *table->fields()) {
    const reflection::Type& type = *field->type();
    Value value = op.attributes().get(field->name()->string_view());
    if (flatbuffers::IsFloat(type.base_type())) {
      value = value.is_null() ? 0.0 : value.as_real();
    } else if (flatbuffers::IsScalar(type.base_type())) {
      value = tflite::integer_value(type.base_type(), tflite::enum_of(type),
                                    tflite::integer_of(value, tflite::enum_of(type)));
    } else if (type.base_type() == reflection::String) {
      if (value.is_null()) value = "";
    } else if (value.kind() != Value::Kind::List) {
      value = Value::List{};
    }
    options[field->id()] = {field->name()->str(), std::move(value)};
  }
  return options;
}

}  // namespace tflpipe
