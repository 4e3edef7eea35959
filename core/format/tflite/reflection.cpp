#include "format/tflite/reflection.h"

#include <schema_bfbs_generated.h>

#include "tflpipe/bytes.h"

namespace tflpipe::tflite {

const reflection::Schema& wire_schema() {
  // Copied, since the generated array is not aligned.
  static const Bytes aligned =
      Bytes::copy_of(std::as_bytes(std::span(schema::ModelBinarySchema::data(), schema::ModelBinarySchema::size())));
  return *reflection::GetSchema(aligned.data());
}

const reflection::Enum& wire_enum(const std::string& name) {
  return *wire_schema().enums()->LookupByKey(("tflpipe.schema." + name).c_str());
}

const reflection::Object* union_member(const reflection::Enum& members, int tag) {
  const reflection::EnumVal* member = tag == 0 ? nullptr : members.values()->LookupByKey(tag);
  return member == nullptr ? nullptr : wire_schema().objects()->Get(member->union_type()->index());
}

}  // namespace tflpipe::tflite
