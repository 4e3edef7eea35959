#include "pipeline/model_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>

#include "files/read.h"
#include "files/utf8_locale.h"
#include "text/parse.h"
#include "tflite/survey.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace {

constexpr std::size_t max_model_bytes = std::size_t{16} << 30;
constexpr std::size_t max_entries = 100'000;

bool has_extension(std::string_view name, std::string_view extension) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == b; };
  return name.size() >= extension.size() &&
         std::ranges::equal(name.substr(name.size() - extension.size()), extension, same_letter);
}

std::string listed(std::vector<std::string> names) {
  constexpr std::size_t most = 12;
  const std::string rest = names.size() > most ? fmt::format(" and {} more", names.size() - most) : "";
  names.resize(std::min(names.size(), most));
  return names.empty() ? "nothing" : printable(fmt::format("{}{}", fmt::join(names, ", "), rest));
}

// Reads an archive in memory; no entry ever reaches the disk.
class Archive {
 public:
  explicit Archive(const Bytes& file)
      : handle_(archive_read_new(), archive_read_free), limit_(unpacked_limit(file.size())) {
    for (const auto support :
         {archive_read_support_filter_gzip, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
          archive_read_support_filter_zstd, archive_read_support_format_tar, archive_read_support_format_zip}) {
      support(handle_.get());
    }
    // A tar reader takes zeros for an empty archive, but they are more likely a model that is still being written.
    opened_ = !file.empty() && file.data()[0] != std::byte{0} &&
              archive_read_open_memory(handle_.get(), file.data(), file.size()) == ARCHIVE_OK;
  }

  bool opened() const { return opened_; }

  Bytes only_model() {
    std::vector<std::string> models;
    std::vector<std::string> others;
    Bytes model;
    for (archive_entry* entry = nullptr; next(entry);) {
      const char* stored_name = archive_entry_pathname(entry);
      const std::string name = stored_name == nullptr ? "(a name that cannot be shown)" : stored_name;
      // macOS adds a `._` file of attributes beside each real one.
      if (archive_entry_filetype(entry) != AE_IFREG || name.substr(name.rfind('/') + 1).starts_with("._")) continue;
      std::string contents;
      append(contents, 8);
      const bool is_model = tflite::has_identifier(std::as_bytes(std::span(contents))) || has_model_extension(name);
      (is_model ? models : others).push_back(name);
      if (!is_model || models.size() > 1) continue;
      while (append(contents, std::size_t{1} << 20)) {
      }
      const auto owner = std::make_shared<std::string>(std::move(contents));
      model = {owner, std::as_bytes(std::span(*owner))};
    }
    if (models.size() > 1)
      throw ModelError(fmt::format("the archive must hold one model, but holds {}: {}", models.size(), listed(models)));
    if (models.empty()) throw ModelError(fmt::format("{}; it holds {}", kind_of(others), listed(others)));
    return model;
  }

 private:
  // Weights hardly compress, so an archive that swells 200-fold is no real model.
  static std::size_t unpacked_limit(std::size_t packed) {
    return std::clamp(packed * 200, std::size_t{256} << 20, max_model_bytes);
  }

  static std::string_view kind_of(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (name == "model.weights.h5")
        return "not a .tflite model: it is a Keras model, which TensorFlow's TFLiteConverter can convert";
      if (name.ends_with("/data.pkl")) return "not a .tflite model: it is a PyTorch checkpoint";
    }
    return "the archive has no .tflite model";
  }

  [[noreturn]] void refuse() const {
    const char* reason = archive_error_string(handle_.get());
    throw ModelError("the archive is truncated or damaged: " +
                     printable(reason == nullptr ? "no reason is given" : reason));
  }

  void check_size(std::size_t size) const {
    if (size > limit_)
      throw ModelError(fmt::format("the archive unpacks to more than {}, the limit for its size",
                                   to_string(ByteSize{static_cast<std::int64_t>(limit_)})));
  }

  bool next(archive_entry*& entry) {
    const int status = archive_read_next_header(handle_.get(), &entry);
    if (status == ARCHIVE_EOF) return false;
    if (status < ARCHIVE_WARN) refuse();
    if (++entries_ > max_entries) throw ModelError(fmt::format("the archive has more than {} entries", max_entries));
    check_size(declared_ += std::clamp<std::int64_t>(archive_entry_size(entry), 0, max_model_bytes + 1));
    return true;
  }

  bool append(std::string& contents, std::size_t most) {
    const std::size_t size = contents.size();
    check_size(size);
    contents.resize(size + most);
    const la_ssize_t count = archive_read_data(handle_.get(), contents.data() + size, most);
    if (count < 0) refuse();
    contents.resize(size + count);
    return count > 0;
  }

  files::Utf8Locale locale_;
  std::unique_ptr<archive, int (*)(archive*)> handle_;
  std::size_t limit_;
  std::size_t declared_ = 0;
  std::size_t entries_ = 0;
  bool opened_ = false;
};

Bytes contents_of(const std::string& path) {
  try {
    return files::read_file(path, max_model_bytes);
  } catch (const files::FileError& error) {
    const bool is_users_mistake =
        error.code() == 0 || error.code() == ENOENT || error.code() == ENOTDIR || error.code() == EISDIR;
    if (is_users_mistake) throw UsageError(error.what());
    throw;
  }
}

}  // namespace

bool has_model_extension(std::string_view name) { return has_extension(name, ".tflite"); }

Bytes read_model_file(const std::string& path) {
  Bytes file = contents_of(path);
  if (tflite::has_identifier(file.span())) return file;
  if (has_extension(path, ".tfltext")) return write_tflite(text::parse(file.text(), path).model);
  Archive archive(file);
  return archive.opened() ? archive.only_model() : file;
}

Model load_model(const std::string& path) {
  try {
    return read_tflite(read_model_file(path));
  } catch (const ModelError& error) {
    throw ModelError(fmt::format("{}: {}", printable(path), error.what()));
  }
}

}  // namespace tflpipe
