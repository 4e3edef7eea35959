// The engine as a library: embed IN.tflite OUT.tflite [SECONDS]
//
// It runs a pipeline that has a pass of this program's own, shows each step, and gives up after SECONDS.

#include <tflpipe/error.h>
#include <tflpipe/pipeline.h>
#include <tflpipe/plugin.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <sstream>

namespace {

using namespace tflpipe;

constexpr const char* pipeline_text = R"(
steps:
  - include: optimize
  - count-weights
)";

void count_weights(PassContext& context) {
  std::int64_t count = 0;
  for (const Tensor tensor : context.model().main().tensors()) {
    if (tensor.is_constant()) count += tensor.shape().element_count();
  }
  context.report("weights", count);
}

void register_passes(Registry& registry) {
  registry.add({.name = "count-weights", .summary = "Counts the elements of all constants", .run = count_weights});
}

Bytes read_file(const std::string& path) {
  std::ostringstream contents;
  if (!(contents << std::ifstream(path, std::ios::binary).rdbuf())) throw UsageError("cannot read " + path);
  return Bytes::copy_of(contents.str());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) throw UsageError("usage: embed IN.tflite OUT.tflite [SECONDS]");
  const Pipeline pipeline = Pipeline::from_text(pipeline_text, {.register_passes = register_passes});

  RunOptions options;
  options.on_pass = [](std::string_view pass) {
    if (!pass.empty()) std::cerr << pass << "...\n";
  };
  if (argc == 4) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(std::stoi(argv[3]));
    options.should_cancel = [deadline] { return std::chrono::steady_clock::now() >= deadline; };
  }

  const RunResult result = pipeline.run(read_file(argv[1]), options);
  if (result.exit_status != 0) throw Error(result.report["error"].as_string(), result.exit_status);
  const Value& report = result.report;
  std::cout << report["before"]["ops"].as_int() << " -> " << report["after"]["ops"].as_int() << " operators, "
            << report["steps"].as_list().back()["details"]["weights"].as_int() << " weights\n";
  if (!(std::ofstream(argv[2], std::ios::binary) << result.model.text() << std::flush))
    throw Error(std::string("cannot write ") + argv[2]);
  return 0;
} catch (const tflpipe::Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return error.exit_status();
}
