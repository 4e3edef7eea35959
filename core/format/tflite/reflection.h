#pragma once

#include <flatbuffers/reflection.h>

namespace tflpipe::tflite {

/// The schema as data.
const reflection::Schema& wire_schema();
/// One of its enums or unions, by its name without the namespace.
const reflection::Enum& wire_enum(const std::string& name);
/// The table that a union's tag stands for; null for no table, or a tag that the schema lacks.
const reflection::Object* union_member(const reflection::Enum& members, int tag);

}  // namespace tflpipe::tflite
