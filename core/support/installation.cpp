#include "support/installation.h"

#include <dlfcn.h>

#include <filesystem>

namespace tflpipe {

std::string_view version() { return TFLPIPE_VERSION; }

std::string installation_prefix() {
  // From the library rather than the program, which may be someone else's.
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&installation_prefix), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path().parent_path();
}

std::string data_folder() { return installation_prefix() + "/share/tflpipe"; }

}  // namespace tflpipe
