// Passes for the daemon's tests.

#include <unistd.h>

#include <csignal>
#include <fstream>

#include "tflpipe/plugin.h"

namespace tflpipe {
namespace {

[[noreturn]] void hang() {
  std::signal(SIGTERM, SIG_IGN);
  while (true) ::pause();
}

// The model's name chooses, so that one watch can be given good and bad jobs together.
void make_trouble(PassContext& context) {
  const std::string& stem = context.stem();
  if (stem.starts_with("crash")) std::raise(SIGSEGV);
  if (stem.starts_with("throw")) throw Error("the pass gave up");
  if (stem.starts_with("warn")) context.warn("mind the gap");
  if (stem.starts_with("hang")) hang();
  if (stem.starts_with("hog")) {
    const std::vector<char> memory(std::size_t{300} << 20, 'x');
    hang();
  }
  if (stem.starts_with("fork")) {
    ::fork();
    hang();
  }
  if (stem.starts_with("gated")) {
    std::ofstream(stem + ".waiting").put('\n');
    while (::access("gate", F_OK) != 0) ::usleep(10'000);
  }
}

}  // namespace
}  // namespace tflpipe

TFLPIPE_PLUGIN(registry) {
  using namespace tflpipe;
  registry.add({.name = "trouble", .summary = "Misbehaves as the model's name says", .run = make_trouble});

  const Option<std::string> text("text", "What to write", "");
  const Option<std::optional<Path>> data("data", "A file or folder that the result depends on");
  registry.add(
      {.name = "label",
       .summary = "Publishes a text as <stem>.txt",
       .options = {text, data},
       .run = [text](PassContext& context) { context.add_product(".txt", Bytes::copy_of(context.get(text))); }});
}
