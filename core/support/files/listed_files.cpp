#include "support/files/listed_files.h"

#include <filesystem>

#include "support/files/digest.h"
#include "support/files/read.h"
#include "tflpipe/value.h"

namespace tflpipe::files {
namespace {

namespace fs = std::filesystem;

bool is_beside(const std::string& base, const std::string& suffix) {
  std::error_code ignored;
  return !suffix.empty() && !suffix.starts_with('/') && (suffix + '/').find("/../") == std::string::npos &&
         fs::is_regular_file(fs::symlink_status(base + suffix, ignored));
}

// A report without hashes lists paths as that run saw them. It was written after all of them but the model.
Hashes files_by_date(const std::string& base, const std::string& report_path, const Value& report) {
  if (report["output"].is_null()) return {};
  const std::string& model = report["output"].as_string();
  const std::size_t base_size = model.rfind('.');
  Hashes hashes;
  for (const Value& product : report["products"].as_list()) {
    const std::string& path = product.as_string();
    const std::string suffix = path.substr(std::min(base_size, path.size()));
    if (!is_beside(base, suffix) || base + suffix == report_path) continue;
    if (path == model) hashes[suffix] = report["after"]["hash"].as_string();
    else if (fs::last_write_time(base + suffix) <= fs::last_write_time(report_path))
      hashes[suffix] = digest_of_file(base + suffix);
  }
  return hashes;
}

}  // namespace

Hashes listed_files(const std::string& base, const std::string& report_path) {
  try {
    const Value report = parse_json(read_file(report_path).text());
    if (report["hashes"].is_null()) return files_by_date(base, report_path, report);
    Hashes hashes;
    for (const char* field : {"hashes", "kept"}) {
      if (report[field].is_null()) continue;
      for (const auto& [suffix, hash] : report[field].as_map()) {
        if (is_beside(base, suffix)) hashes[suffix] = hash.as_string();
      }
    }
    return hashes;
  } catch (const Error&) {
    return {};
  }
}

bool has_hash(const std::string& path, const std::string& hash) {
  try {
    return digest_of_file(path) == hash;
  } catch (const FileError&) {
    return false;
  }
}

}  // namespace tflpipe::files
