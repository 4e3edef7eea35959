// mutation_sweep PIPELINE FIRST_SEED COUNT FOLDER MODEL...
// Runs a pipeline on mutants of the models, each in a process of its own. A mutant must be taken (status 0) or refused
// as a bad model (3) within the time and memory limits; any other is saved in FOLDER and listed.

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tflpipe/format.h>
#include <tflpipe/pipeline.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "mutate.h"
#include "support/files/staged_file.h"

namespace {

constexpr rlimit cpu_seconds{10, 11};
constexpr rlimit sanitized_cpu_seconds{100, 101};
constexpr rlimit memory_bytes{rlim_t{2} << 30, rlim_t{2} << 30};

bool survives(const tflpipe::Pipeline& pipeline, const tflpipe::Bytes& mutant, const std::string& name) {
  std::fflush(stdout);
  if (fork() == 0) {
    // A sanitiser is ten times slower, and maps terabytes for itself.
    const bool is_sanitized = std::getenv("TFLPIPE_SANITIZED") != nullptr;
    setrlimit(RLIMIT_CPU, is_sanitized ? &sanitized_cpu_seconds : &cpu_seconds);
    if (!is_sanitized) setrlimit(RLIMIT_AS, &memory_bytes);
    const tflpipe::RunResult result = pipeline.run(mutant);
    const bool is_fine = result.exit_status == 0 || result.exit_status == 3;
    if (!is_fine) fmt::print("{}: status {}: {}\n", name, result.exit_status, result.report["error"].as_string());
    std::fflush(stdout);
    _exit(is_fine ? 0 : 1);
  }
  int status = 0;
  wait(&status);
  if (WIFSIGNALED(status)) fmt::print("{}: {}\n", name, strsignal(WTERMSIG(status)));
  return status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto pipeline = tflpipe::Pipeline::load(arguments.at(0));
  std::vector<tflpipe::Bytes> models;
  for (const std::string& path : std::span(arguments).subspan(4))
    models.push_back(tflpipe::write_tflite(tflpipe::load_model(path)));
  const auto first = static_cast<std::uint32_t>(std::stoul(arguments.at(1)));
  const auto count = static_cast<std::uint32_t>(std::stoul(arguments.at(2)));
  std::uint32_t failed = 0;
  for (std::uint32_t seed = first; seed < first + count; ++seed) {
    const tflpipe::Bytes mutant = tflpipe::fuzz::mutate_model(models[seed % models.size()], seed);
    const std::string name = fmt::format("{}/{}.tflite", arguments.at(3), seed);
    if (survives(pipeline, mutant, name)) continue;
    tflpipe::files::StagedFile(name, mutant.span()).commit();
    ++failed;
  }
  fmt::print("{} of {} mutants failed\n", failed, count);
  return failed == 0 ? 0 : 1;
}
