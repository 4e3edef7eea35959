#pragma once

// The zip that may follow a model. Its offsets count either from its own start or from the model's.

#include <optional>

#include "tflpipe/bytes.h"

namespace tflpipe::tflite {

struct AppendedZip {
  /// Where it starts in the file.
  std::size_t start = 0;
  /// With offsets from its own start.
  Bytes archive;
  bool offsets_were_absolute = false;
};

/// The zip that ends `file` and starts no earlier than `earliest`. Throws ModelError if its directory is damaged.
std::optional<AppendedZip> find_zip(const Bytes& file, std::size_t earliest);

/// `archive` as it must be to stand at `start` with absolute offsets; as it is, if they would not fit their fields.
Bytes with_absolute_offsets(const Bytes& archive, std::size_t start);

}  // namespace tflpipe::tflite
