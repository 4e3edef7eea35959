#pragma once

// The files in the zip that follows a model, such as its labels.

#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::edit {

/// Each has a name and contents, as a metadata entry does. Throws ModelError if the zip is damaged.
std::vector<Metadata> read_attachments(const Bytes& zip);
/// Uncompressed, since LiteRT's libraries read them in place, and with no dates. No files give no bytes.
Bytes write_attachments(const std::vector<Metadata>& files);

}  // namespace tflpipe::edit
