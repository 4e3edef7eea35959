#include "run/machine.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdlib>

#include "support/files/child.h"
#include "support/files/descriptor.h"
#include "support/files/read.h"
#include "tflpipe/installation.h"

namespace tflpipe::c {
namespace {

/// Far more than any model within the limits takes; it only ends a loop that would not end.
constexpr int most_cpu_seconds = 1200;
constexpr std::size_t most_error_bytes = 600;

struct Board {
  std::string_view cpu;
  std::string_view core;
  std::string_view fpu;
  std::string_view qemu;
};

/// A Cortex-M55 runs the code of an M33 and of an M85, whose name older compilers lack.
constexpr Board boards[] = {
    {"portable", "cortex-m4", "fpv4-sp-d16", "mps2-an386"},  {"cortex-m4", "cortex-m4", "fpv4-sp-d16", "mps2-an386"},
    {"cortex-m7", "cortex-m7", "fpv5-sp-d16", "mps2-an500"}, {"cortex-m33", "cortex-m33", "fpv5-sp-d16", "mps3-an547"},
    {"cortex-m55", "cortex-m55", "auto", "mps3-an547"},      {"cortex-m85", "cortex-m55", "auto", "mps3-an547"}};

bool answers_with(const Words& command, std::string_view word, const files::ScratchFolder& folder) try {
  const Finished answer = execute(command, folder);
  return answer.status == 0 && answer.output.text().find(word) != std::string_view::npos;
} catch (const files::FileError&) {
  return false;
}

}  // namespace

std::optional<Machine> host_machine(const files::ScratchFolder& folder) {
  const char* const chosen = std::getenv("CC");
  Words compiler;
  boost::split(compiler, std::string(chosen != nullptr ? chosen : ""), boost::is_space());
  std::erase(compiler, "");
  if (compiler.empty()) compiler = {"cc"};
  if (!answers_with(compiler + Words{"--version"}, "", folder)) return std::nullopt;
  return Machine{compiler + Words{"-O1"}, {data_folder() + "/rig/host.c"}, {}, "this computer"};
}

std::optional<Machine> emulated_machine(Cpu cpu, const files::ScratchFolder& folder) {
  const Board& board = *std::ranges::find(boards, cpu.name, &Board::cpu);
  const Words compiler{"arm-none-eabi-gcc",
                       fmt::format("-mcpu={}", board.core),
                       fmt::format("-mfpu={}", board.fpu),
                       "-mfloat-abi=hard",
                       "-O2",
                       "-ffunction-sections",
                       "-fdata-sections"};
  if (!answers_with(compiler + Words{"-print-file-name=nano.specs"}, "/", folder) ||
      !answers_with({"qemu-system-arm", "-machine", "help"}, board.qemu, folder))
    return std::nullopt;
  Words support{data_folder() + "/rig/board.c", "-nostartfiles", "--specs=nano.specs", "-Wl,--gc-sections"};
  if (board.qemu.starts_with("mps3")) support.emplace_back("-Wl,--defsym=MPS3=1");
  return Machine{
      compiler,
      support + Words{"-T", data_folder() + "/rig/board.ld"},
      {"qemu-system-arm", "-machine", std::string(board.qemu), "-display", "none", "-monitor", "none", "-serial",
       "none", "-nic", "none", "-icount", "shift=7,align=off,sleep=off", "-semihosting", "-kernel"},
      fmt::format("an emulated {}", board.core)};
}

Finished execute(const Words& command, const files::ScratchFolder& folder, std::string_view input) {
  folder.put("input", input);
  const files::Descriptor in(folder.path("input"), O_RDONLY);
  const files::Descriptor out(folder.path("output"), O_WRONLY | O_CREAT | O_TRUNC);
  const files::Descriptor errors(folder.path("errors"), O_WRONLY | O_CREAT | O_TRUNC);
  const int status = files::run_child(command, {in.number(), out.number(), errors.number()}, most_cpu_seconds);
  return {WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status), files::read_file(folder.path("output")),
          printable(files::read_file(folder.path("errors")).text().substr(0, most_error_bytes))};
}

}  // namespace tflpipe::c
