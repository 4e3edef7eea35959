#pragma once

#include <dlfcn.h>
#include <fmt/core.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>

#include "tflpipe/error.h"

namespace tflpipe::data {

/// The entry of the module libtflpipe_NAME.so, which lies beside the engine and stays loaded.
template <class Function>
Function* load_decoder(std::string_view name, const char* entry) try {
  const boost::dll::shared_library module(
      boost::dll::this_line_location().parent_path() / fmt::format("libtflpipe_{}.so", name),
      boost::dll::load_mode::rtld_lazy | static_cast<boost::dll::load_mode::type>(RTLD_NODELETE));
  return &module.get<Function>(entry);
} catch (const boost::system::system_error& error) {
  throw Error(fmt::format("cannot load the decoder of {}: {}", name, printable(error.what())));
}

}  // namespace tflpipe::data
