#include "run/trials.h"

#include <fmt/core.h>

#include <numeric>

#include "tflpipe/facts.h"
#include "tflpipe/pipeline.h"
#include "verify/trial.h"

namespace tflpipe::c {
namespace {

/// QEMU does some twenty million Helium MACs a second, and a check makes up to eight calls.
constexpr std::int64_t most_emulated_macs = 50'000'000;
/// GCC takes over a hundred bytes of memory for each element of an array.
constexpr std::int64_t most_compiled_bytes = 16 << 20;
/// Well before the board's counter wraps.
constexpr std::int64_t most_counted = 1'000'000'000;

bool fits_a_board(const Compiled& compiled) {
  return compiled.arena <= emulated_memory && compiled.constant_bytes <= emulated_memory;
}

std::string method_on(const Machine& machine, Cpu cpu) {
  const bool lacks_instructions = machine.emulator.empty() && cpu.family != Family::Portable;
  return fmt::format("compiled with {} and run on {}{}", machine.compiler[0], machine.name,
                     lacks_instructions ? " (where plain C stands in for the core's own instructions)" : "");
}

}  // namespace

void Trials::measure() {
  const Graph graph = context_.model().main();
  const std::optional<Machine> machine = emulated_machine(compiled_.cpu, files::ScratchFolder());
  if (!machine) {
    throw Error(
        "measuring needs arm-none-eabi-gcc with its C library, and qemu-system-arm; on Debian or Ubuntu, install the "
        "packages gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm");
  }
  if (!fits_a_board(compiled_)) {
    throw ModelError(
        fmt::format("the emulated board holds {} of constants and as much arena, and the model has {} and {}",
                    to_string(ByteSize{emulated_memory}), to_string(ByteSize{compiled_.constant_bytes}),
                    to_string(ByteSize{compiled_.arena})));
  }
  Rig& rig = rig_.emplace(compiled_, graph, *machine);
  const Calls calls{seeded_inputs(graph, 0)};
  const CallRecord plain = rig.run(calls, false).front();
  const std::vector<std::int64_t> counts = rig.run(calls, true).front().layer_instructions;

  Value::List layers;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const Op op = compiled_.layers[index].op;
    const bool is_first_of_op = index == 0 || compiled_.layers[index - 1].op != op;
    layers.emplace_back(Value::Map{{"operator", op.kind()},
                                   {"name", op.output() ? op.output().name() : ""},
                                   {"shape", op.output() ? op.output().shape().sizes() : std::vector<std::int64_t>()},
                                   {"macs", is_first_of_op ? macs(op) : 0},
                                   {"instructions", counts[index]}});
  }
  const std::int64_t sum = std::reduce(counts.begin(), counts.end());
  context_.report("measured", Value::Map{{"on", machine->name},
                                         {"instructions", sum > most_counted ? sum : plain.instructions},
                                         {"arena_bytes", compiled_.arena},
                                         {"stack_bytes", plain.stack_bytes},
                                         {"ram_bytes", compiled_.arena + plain.stack_bytes},
                                         {"flash_bytes", rig.flash_bytes()},
                                         {"layers", layers}});
}

void Trials::check() {
  const Graph graph = context_.model().main();
  const bool is_too_large = compiled_.constant_bytes > most_compiled_bytes;
  if (!rig_ && !is_too_large && context_.run_options().verify != Verify::Off) {
    const files::ScratchFolder folder;
    std::optional<Machine> machine;
    if (compiled_.cpu.family != Family::Portable && fits_a_board(compiled_) &&
        macs(context_.model()) <= most_emulated_macs)
      machine = emulated_machine(compiled_.cpu, folder);
    if (!machine) machine = host_machine(folder);
    if (machine) rig_.emplace(compiled_, graph, *machine);
  }

  ProductCheck check{.product = ".c", .method = rig_ ? method_on(rig_->machine(), compiled_.cpu) : "not compiled"};
  for (const Compiled::Layer& layer : compiled_.layers)
    check.inner.insert(check.inner.end(), layer.outputs.begin(), layer.outputs.end());
  check.run = [&](const Calls& inputs) {
    if (is_too_large)
      throw ProductNotRun(fmt::format("its constants take over {}", to_string(ByteSize{most_compiled_bytes})));
    if (!rig_) throw ProductNotRun("no C compiler is at hand; install one as cc, or name it in CC");
    Calls results;
    for (CallRecord& call : rig_->run(inputs, true)) {
      std::vector<Array>& arrays = results.emplace_back(std::move(call.outputs));
      for (const std::vector<Array>& layer : call.layer_outputs)
        arrays.insert(arrays.end(), layer.begin(), layer.end());
    }
    return results;
  };
  context_.check_product(check);
}

}  // namespace tflpipe::c
