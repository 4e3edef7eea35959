#include "pipeline/plugin_file.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <boost/dll/shared_library.hpp>

#include "support/host.h"

namespace tflpipe {

const PluginInfo& open_plugin(const std::string& file) {
  const auto refusal = [&](const std::string& reason) {
    return UsageError(printable(fmt::format("the plugin {} {}", file, reason)));
  };
  if (host::is_incomplete_library(file)) throw refusal("is incomplete; let its copy or build finish, or copy it again");
  boost::dll::shared_library library;
  try {
    // Never unloaded, since passes, kernels and exceptions from it may outlive any owner.
    library.load(file, boost::dll::load_mode::rtld_now | static_cast<boost::dll::load_mode::type>(RTLD_NODELETE));
  } catch (const boost::system::system_error& error) {
    const std::string text = error.what();
    const std::size_t start = text.find("(dlerror: ");
    const std::string cause = start == std::string::npos ? text : text.substr(start + 10, text.rfind(')') - start - 10);
    const auto mentions = [&](std::string_view word) { return cause.find(word) != std::string::npos; };
    const bool wants_other_sdk = (mentions("undefined symbol") && mentions("7tflpipe")) || mentions("libtflpipe.so");
    throw refusal(fmt::format(
        "cannot be loaded: {}{}", cause,
        wants_other_sdk
            ? ". It was built for another SDK version or C++ standard library; rebuild it against this tflpipe"
            : ""));
  }
  if (!library.has("tflpipe_plugin")) throw refusal("is not a tflpipe plugin: it has no TFLPIPE_PLUGIN entry");
  const PluginInfo* info = library.get<const PluginInfo*()>("tflpipe_plugin")();
  if (info == nullptr) throw refusal("has an entry that returns nothing");
  if (info->sdk_version != sdk_version) {
    throw refusal(fmt::format("was built for SDK version {}, but this tflpipe has version {}; rebuild the plugin{}",
                              info->sdk_version, sdk_version,
                              info->sdk_version > sdk_version ? ", or update tflpipe" : ""));
  }
  if (std::string_view(info->standard_library) != standard_library) {
    throw refusal(fmt::format("was built with the C++ standard library {}, but tflpipe uses {}; rebuild it with that",
                              info->standard_library, standard_library));
  }
  return *info;
}

}  // namespace tflpipe
