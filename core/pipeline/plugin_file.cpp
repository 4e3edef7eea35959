#include "pipeline/plugin_file.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <fstream>
#include <optional>

namespace tflpipe {
namespace {

template <class Record>
std::optional<Record> read_at(std::ifstream& file, std::uint64_t offset) {
  Record record{};
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&record), sizeof record);
  return file ? std::optional(record) : std::nullopt;
}

// The loader maps a library without looking at its length, and dies on the first page that is missing. What is no
// library for this machine is left for the loader to explain.
bool is_incomplete(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = read_at<ElfW(Ehdr)>(file, 0);
  if (!header) return file.eof();
  if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phentsize != sizeof(ElfW(Phdr))) return false;
  for (std::size_t index = 0; index < header->e_phnum; ++index) {
    const auto segment = read_at<ElfW(Phdr)>(file, header->e_phoff + index * sizeof(ElfW(Phdr)));
    if (!segment || (segment->p_filesz > 0 && !read_at<char>(file, segment->p_offset + segment->p_filesz - 1)))
      return true;
  }
  if (header->e_shnum == 0) return false;
  // The table of sections comes last, and is still zeros while a copy fills a file of full length.
  const auto last = read_at<ElfW(Shdr)>(file, header->e_shoff + (header->e_shnum - 1) * sizeof(ElfW(Shdr)));
  return !last || last->sh_type == SHT_NULL;
}

}  // namespace

const PluginInfo& open_plugin(const std::string& file) {
  const auto refusal = [&](const std::string& reason) {
    return UsageError(printable(fmt::format("the plugin {} {}", file, reason)));
  };
  if (is_incomplete(file)) throw refusal("is incomplete; let its copy or build finish, or copy it again");
  boost::dll::shared_library library;
  try {
    // Never unloaded, since passes, kernels and exceptions from it may outlive any owner.
    library.load(file, boost::dll::load_mode::rtld_now | static_cast<boost::dll::load_mode::type>(RTLD_NODELETE));
  } catch (const boost::system::system_error& error) {
    const std::string text = error.what();
    const std::size_t start = text.find("(dlerror: ");
    const std::string cause = start == std::string::npos ? text : text.substr(start + 10, text.rfind(')') - start - 10);
    const bool lacks_sdk_symbol =
        cause.find("undefined symbol") != std::string::npos && cause.find("7tflpipe") != std::string::npos;
    throw refusal(fmt::format(
        "cannot be loaded: {}{}", cause,
        lacks_sdk_symbol
            ? ". It was built for a newer SDK or another C++ standard library; rebuild it against this tflpipe"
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
