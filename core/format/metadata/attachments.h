#pragma once

// The files in the zip that follows a model, such as its labels.

#include <functional>
#include <set>
#include <vector>

#include "tflpipe/model.h"
#include "tflpipe/value.h"

namespace tflpipe::metadata {

/// Each has a name and contents, as a metadata entry does. Throws ModelError if the zip is damaged.
std::vector<Metadata> read_attachments(const Bytes& zip);
/// Uncompressed, since LiteRT's libraries read them in place, and with no dates. No files give no bytes.
Bytes write_attachments(const std::vector<Metadata>& files);

/// Calls `edit` on each AssociatedFile table in a part of a document, and removes those for which it gives null.
Value with_files(const Value& part, const std::function<Value(const Value& file, std::string_view list)>& edit);
/// The files that a part of a document names.
std::set<std::string> named_files(const Value& part);

/// Has TFLITE_METADATA stop naming the files that `before` had and `model` lacks. Refuses if it cannot do without one.
void forget_removed_files(const Model& before, Model& model);

}  // namespace tflpipe::metadata
