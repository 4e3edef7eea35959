#pragma once

// The TFLITE_METADATA entry as a tree, in the shape of the format's own JSON: a table is a map of the fields that it
// has, an enum is its name, and a union `x` is the two entries `x_type` and `x`. A list of bytes is a string.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/model.h"
#include "tflpipe/value.h"

namespace tflpipe::metadata {

constexpr std::string_view entry_name = "TFLITE_METADATA";

struct Document {
  Value root;
  /// A part that is newer than the schema, and so is not in `root`, such as "field 10 of SubGraphMetadata"; or empty.
  std::string unknown{};
};

/// The entry that readers take, which is the first of its name; null if there is none.
const Metadata* find_entry(const Model& model);

/// Nothing if the bytes are damaged, or of another format.
std::optional<Document> decode(const Bytes& bytes);
/// Null fields are left out.
Bytes encode(const Value& root);

/// Makes it the model's entry; refuses if it has an unknown part. The bytes always change, which is how a pass shows
/// the runner that it has seen to the entry.
void store(Model& model, const Document& document);

/// The items of a list that may be absent.
Value::List items(const Value& list);
std::vector<double> numbers(const Value& list);
/// Empty if it is absent.
std::string text_of(const Value& text);

/// Throws the ModelError for a change that the entry cannot follow.
[[noreturn]] void refuse(std::string_view reason);

}  // namespace tflpipe::metadata
