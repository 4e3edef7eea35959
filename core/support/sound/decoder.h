#pragma once

// The one entry of libtflpipe_sound.so.

#include <string>
#include <vector>

namespace tflpipe::sound {

struct Recording {
  /// The mean of the channels, with full scale at -1 and 1.
  std::vector<float> values;
  /// Values a second in the file.
  int own_rate = 0;
};

/// Reads an open file, and resamples it to `rate` unless that is 0. Returns false, with the `reason`, for a file that
/// is not one whole recording.
extern "C" [[gnu::visibility("default")]] bool tflpipe_decode_sound(int descriptor, int rate, Recording& recording,
                                                                    std::string& reason);

}  // namespace tflpipe::sound
