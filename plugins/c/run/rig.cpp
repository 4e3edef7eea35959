#include "run/rig.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "tflpipe/installation.h"

namespace tflpipe::c {
namespace {

/// As in rig/driver.c.
struct Record {
  std::int32_t layer;
  std::uint32_t output;
  std::uint32_t offset;
  std::uint32_t size;
  std::uint32_t instructions;
};
constexpr std::int32_t output_of_the_model = -1;
constexpr std::int32_t end_of_a_call = -2;

/// What the count holds of the way out of one trace and into the next, read off the driver's code at -O2.
constexpr std::int64_t instructions_of_a_trace = 20;

std::string failure_text(const Finished& run) {
  switch (run.status) {
    case 70: return "the core took a fault";
    case 71: return "its init failed";
    case 72: return "its invoke failed";
    case 73: return "it wrote past its arena";
    default: break;
  }
  return fmt::format("it ended with {}: {}",
                     run.status < 0 ? strsignal(-run.status) : fmt::format("status {}", run.status), run.errors);
}

std::string ports_flag(std::string flag, const std::string& accessor, const std::vector<Tensor>& tensors) {
  for (std::size_t index = 0; index < tensors.size(); ++index)
    flag += fmt::format("PORT({}_{},{})", accessor, index, tensors[index].type().byte_size());
  return flag;
}

std::vector<Array> zeros_like(const std::vector<Tensor>& tensors) {
  std::vector<Array> arrays;
  arrays.reserve(tensors.size());
  for (const Tensor tensor : tensors) arrays.push_back(Array::zeros(tensor.dtype(), tensor.shape().fixed()));
  return arrays;
}

}  // namespace

std::string Rig::built(bool is_traced) {
  std::string program = folder_.path(is_traced ? "traced" : "plain");
  if (std::filesystem::exists(program)) return program;
  folder_.put("model.h", compiled_.header);
  folder_.put("model.c", compiled_.source);
  const std::string rig = data_folder() + "/rig/";
  const std::string& name = compiled_.name;
  const Words compiler = machine_.compiler + Words{"-std=c99"};
  const Finished driver = execute(
      compiler + Words{"-c", rig + "driver.c", "-o", folder_.path("driver.o"), "-include", folder_.path("model.h"),
                       "-DRIG_INIT=" + name + "_init", "-DRIG_INVOKE=" + name + "_invoke",
                       fmt::format("-DRIG_ARENA_BYTES={}U", compiled_.arena),
                       ports_flag("-DRIG_INPUTS=", name + "_input", graph_.inputs()),
                       ports_flag("-DRIG_OUTPUTS=", name + "_output", graph_.outputs())},
      folder_);
  if (driver.status != 0)
    throw ProductNotRun(fmt::format("{} does not work: {}", printable(compiler[0]), driver.errors));

  const Words tracing = is_traced ? Words{"-include", rig + "rig.h", "-DTFLPIPE_TRACE=rig_trace"} : Words{};
  const Finished model = execute(compiler + tracing + Words{folder_.path("model.c"), folder_.path("driver.o")} +
                                     machine_.support + Words{"-lm", "-o", program},
                                 folder_);
  if (model.status != 0) throw CheckError(fmt::format("{} refuses it: {}", printable(compiler[0]), model.errors));
  return program;
}

std::vector<CallRecord> Rig::run(const Calls& calls, bool is_traced) {
  const auto count = static_cast<std::uint32_t>(calls.size());
  std::string input(reinterpret_cast<const char*>(&count), sizeof count);
  for (const std::vector<Array>& call : calls) {
    for (const Array& value : call) input += value.bytes().text();
  }
  const Finished run = execute(machine_.emulator + Words{built(is_traced)}, folder_, input);
  if (run.status != 0) throw CheckError(failure_text(run));

  std::vector<CallRecord> records(calls.size());
  for (CallRecord& call : records) {
    call.outputs = zeros_like(graph_.outputs());
    if (!is_traced) continue;
    for (const Compiled::Layer& layer : compiled_.layers) call.layer_outputs.push_back(zeros_like(layer.outputs));
    call.layer_instructions.resize(compiled_.layers.size());
  }
  std::size_t position = 0;
  for (CallRecord& call : records) {
    Record record{};
    while (record.layer != end_of_a_call) {
      std::memcpy(&record, run.output.slice(position, sizeof record).data(), sizeof record);
      const Bytes data = run.output.slice(position + sizeof record, record.size);
      position += sizeof record + record.size;
      if (record.layer >= 0)
        call.layer_instructions.at(record.layer) +=
            std::max<std::int64_t>(record.instructions - instructions_of_a_trace, 0);
      if (data.empty()) continue;
      Array& array =
          (record.layer == output_of_the_model ? call.outputs : call.layer_outputs.at(record.layer)).at(record.output);
      if (record.offset + data.size() > array.bytes().size()) throw CheckError("it traces more than a tensor holds");
      std::ranges::copy(data.span(), array.mutable_bytes().begin() + record.offset);
    }
    call.instructions = record.instructions;
    call.stack_bytes = record.offset;
  }
  return records;
}

std::int64_t Rig::flash_bytes() {
  // A line of headings, then: text, data, bss...
  std::istringstream table(std::string(execute({"arm-none-eabi-size", built(false)}, folder_).output.text()));
  std::string headings;
  std::int64_t text = 0;
  std::int64_t data = 0;
  if (!(std::getline(table, headings) >> text >> data)) throw Error("arm-none-eabi-size gave no sizes");
  return text + data;
}

}  // namespace tflpipe::c
