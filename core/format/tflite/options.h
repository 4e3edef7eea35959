#pragma once

// Operators' options, through the schema's reflection data, so that no operator needs code of its own.

#include <flatbuffers/flatbuffers.h>

#include "ir/storage.h"

namespace tflpipe::tflite {

using OptionsTag = detail::OpData::OptionsTag;

/// The options table that an operator of this kind takes.
OptionsTag options_tag_for(OpCode code);

/// Adds the fields of `table`, whose kind `tag` gives, to `attributes`.
void read_options(OptionsTag tag, const void* table, Attributes& attributes);

/// Null if `tag` names no table. Throws Error for an option that the table lacks.
flatbuffers::Offset<void> write_options(flatbuffers::FlatBufferBuilder& builder, OptionsTag tag,
                                        const Attributes& attributes);

}  // namespace tflpipe::tflite
