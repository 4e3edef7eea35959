// libFuzzer targets for all that tflpipe parses. scripts/fuzz builds and runs them.

#include <sys/mman.h>
#include <tflpipe/error.h>
#include <tflpipe/format.h>
#include <tflpipe/pipeline.h>
#include <tflpipe/samples.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "mutate.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

using namespace tflpipe;

std::string_view target() {
  const char* name = std::getenv("TFLPIPE_FUZZ_TARGET");
  return name == nullptr ? "model" : name;
}

// A path that holds the bytes, in memory.
std::string path_of(const Bytes& bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

// A bad model gets status 3, and any other bad file 2. A text can be either.
bool is_due(int status) {
  if (target() == "text") return status == 2 || status == 3;
  return status == (target() == "pipeline" || target() == "arrays" ? 2 : 3);
}

void parse(const Bytes& input) {
  if (target() == "model") {
    static const Pipeline pipeline = Pipeline::load(TFLPIPE_FUZZ_PIPELINE);
    const RunResult result = pipeline.run(input);
    if (result.exit_status != 0) throw Error(result.report["error"].as_string(), result.exit_status);
  }
  if (target() == "text") to_text(read_tflite(write_tflite(parse_text(input.text()))));
  if (target() == "pipeline") Pipeline::load(path_of(input));
  if (target() == "arrays") read_arrays(path_of(input));
  if (target() == "archive") load_model(path_of(input));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    parse(Bytes::copy_of(std::as_bytes(std::span(data, size))));
  } catch (const Error& error) {
    if (is_due(error.exit_status())) return 0;
    std::fprintf(stderr, "bad input gave status %d: %s\n", error.exit_status(), error.what());
    std::abort();
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  if (target() != "model" || seed % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const Bytes mutant = fuzz::mutate_model(Bytes::copy_of(std::as_bytes(std::span(data, size))), seed);
  if (mutant.size() > max_size || mutant.empty()) return size;
  std::memcpy(data, mutant.data(), mutant.size());
  return mutant.size();
}
// NOLINTEND(readability-identifier-naming)
