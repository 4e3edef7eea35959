#pragma once

// Where compiled C can be run: on this computer, or on an emulated Cortex-M.

#include <optional>
#include <string>
#include <vector>

#include "cpu.h"
#include "support/files/scratch_folder.h"
#include "tflpipe/bytes.h"

namespace tflpipe::c {

using Words = std::vector<std::string>;

struct Machine {
  /// With the flags for the core.
  Words compiler;
  /// The file of rig/ that stands between the driver and the machine, and what linking it takes.
  Words support;
  /// To be followed by the program; empty on the host.
  Words emulator{};
  /// For the report, such as "an emulated cortex-m4".
  std::string name{};
};

/// With `$CC`, or else `cc`. Nothing if that does not start.
std::optional<Machine> host_machine(const files::ScratchFolder& folder);
/// Portable code runs on a Cortex-M4. Nothing unless the Arm compiler, its C library and QEMU know the core.
std::optional<Machine> emulated_machine(Cpu cpu, const files::ScratchFolder& folder);
/// Both boards have this much flash and RAM to spare.
inline constexpr std::int64_t emulated_memory = 3 << 20;

struct Finished {
  /// The exit status, or minus the signal.
  int status = 0;
  Bytes output;
  /// The first lines of its standard error, made printable.
  std::string errors;
};

/// Throws FileError if the program cannot start.
Finished execute(const Words& command, const files::ScratchFolder& folder, std::string_view input = {});

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace tflpipe::c
