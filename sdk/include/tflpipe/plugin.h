#pragma once

// The one header that a plugin needs. One of its files holds the entry:
//
//   TFLPIPE_PLUGIN(registry) {
//     registry.add({.name = "my-pass", .summary = "What it does", .rewrites = {...}});
//   }

#include <cstdint>
#include <string>

#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/facts.h"
#include "tflpipe/kernel.h"
#include "tflpipe/pass.h"

namespace tflpipe {

namespace detail {
struct Registrations;
}

/// Rises with each release whose SDK differs. A plugin that was built for another version is told to rebuild.
inline constexpr std::uint32_t sdk_version = 2;

/// Names the C++ library whose strings and vectors cross the boundary.
#if defined(_LIBCPP_VERSION)
inline constexpr const char* standard_library = "libc++";
#elif _GLIBCXX_USE_CXX11_ABI && !defined(_GLIBCXX_DEBUG)
inline constexpr const char* standard_library = "libstdc++";
#else
inline constexpr const char* standard_library = "libstdc++ with the old or the debug ABI";
#endif

/// Where a plugin declares what it brings.
class TFLPIPE_API Registry {
 public:
  explicit Registry(detail::Registrations& registrations) : registrations_(&registrations) {}
  void add(Pass pass);  ///< Throws if the name is no lower-case word, or the pass would do nothing.
  void add_operator(std::string custom_name, CustomOperator definition);  ///< For every model that is run.

 private:
  detail::Registrations* registrations_;
};

/// What the entry returns. The host reads the first two fields before it calls anything else.
struct PluginInfo {
  std::uint32_t sdk_version;
  const char* standard_library;
  void (*declare)(Registry& registry);
};

}  // namespace tflpipe

/// Defines a plugin's entry. The block that follows declares its passes to `registry`.
#define TFLPIPE_PLUGIN(registry)                                                                                   \
  static void tflpipe_declare(::tflpipe::Registry&);                                                               \
  extern "C" TFLPIPE_API const ::tflpipe::PluginInfo* tflpipe_plugin() {                                           \
    static const ::tflpipe::PluginInfo info{::tflpipe::sdk_version, ::tflpipe::standard_library, tflpipe_declare}; \
    return &info;                                                                                                  \
  }                                                                                                                \
  static void tflpipe_declare(::tflpipe::Registry&(registry))
