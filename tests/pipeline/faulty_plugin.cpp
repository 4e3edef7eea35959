// A plugin that must be refused. The build defines which fault it has.

#include <tflpipe/plugin.h>

#if defined(NEWER_SDK)
extern "C" TFLPIPE_API const tflpipe::PluginInfo* tflpipe_plugin() {
  static const tflpipe::PluginInfo info{tflpipe::sdk_version + 1, nullptr, nullptr};
  return &info;
}
#elif defined(OTHER_LIBRARY)
extern "C" TFLPIPE_API const tflpipe::PluginInfo* tflpipe_plugin() {
  static const tflpipe::PluginInfo info{tflpipe::sdk_version, "libc++", nullptr};
  return &info;
}
#elif defined(THROWS)
TFLPIPE_PLUGIN(registry) {
  (void)registry;
  throw std::runtime_error("no licence file");
}
#elif defined(TAKEN_NAME)
TFLPIPE_PLUGIN(registry) {
  registry.add(
      {.name = "drop-negation", .summary = "Another plugin has this name", .run = [](tflpipe::PassContext&) {}});
}
#elif defined(UNKNOWN_SYMBOL)
namespace tflpipe {
TFLPIPE_API void function_of_a_later_release(Registry& registry);
}
TFLPIPE_PLUGIN(registry) { tflpipe::function_of_a_later_release(registry); }
#endif
