#pragma once

namespace tflpipe::commands {

/// Gives each closed standard stream a stand-in, so that no file that is opened later takes its number and receives
/// what is printed. Writing to a closed standard output still fails.
void reserve_standard_streams();

/// Throws FileError unless everything that was printed on the standard output has been written.
void flush_standard_output();

}  // namespace tflpipe::commands
