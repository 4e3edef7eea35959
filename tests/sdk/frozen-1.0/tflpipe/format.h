#pragma once

#include <string>
#include <string_view>

#include "tflpipe/model.h"

namespace tflpipe {

/// Reads and checks a `.tflite` file, or an archive that holds exactly one. Throws ModelError with the cause.
TFLPIPE_API Model load_model(const std::string& path);
/// The same from memory. The model's weights are views of `file`.
TFLPIPE_API Model read_tflite(const Bytes& file);
/// The bytes of the `.tflite` file. Equal models give equal bytes.
TFLPIPE_API Bytes write_tflite(const Model& model);

/// Every option that the format has for this operator, set or not, as a map with enums by name.
TFLPIPE_API Value all_options(Op op);
/// Decodes a FlexBuffer, as most custom options are. Null if the bytes are not one.
TFLPIPE_API Value read_flexbuffer(const Bytes& bytes);
TFLPIPE_API Bytes write_flexbuffer(const Value& value);  ///< The way back, for `Op::set_custom`.

/// The text form of the graphs and signatures (docs/text-form.md). Longer constants are printed without values.
TFLPIPE_API std::string to_text(const Model& model, std::size_t max_constant_elements = 16);
/// Throws UsageError with the line and column. A constant with no values gets seeded ones.
TFLPIPE_API Model parse_text(std::string_view text);

}  // namespace tflpipe
