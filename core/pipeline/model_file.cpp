#include "pipeline/model_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cerrno>

#include "format/text/parse.h"
#include "format/tflite/survey.h"
#include "pipeline/malformed.h"
#include "support/archive/archive.h"
#include "support/files/read.h"
#include "support/files/stem.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace {

constexpr std::int64_t max_model_bytes = std::int64_t{16} << 30;

std::string listed(std::vector<std::string> names) {
  constexpr std::size_t most = 12;
  const std::string rest = names.size() > most ? fmt::format(" and {} more", names.size() - most) : "";
  names.resize(std::min(names.size(), most));
  return names.empty() ? "nothing" : printable(fmt::format("{}{}", fmt::join(names, ", "), rest));
}

// Weights hardly compress, so an archive that swells 200-fold is no real model.
std::int64_t unpacked_limit(const Bytes& packed) {
  return std::clamp(std::ssize(packed) * 200, std::int64_t{256} << 20, max_model_bytes);
}

std::string_view kind_of_archive(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (name == "model.weights.h5")
      return "not a .tflite model: it is a Keras model, which TensorFlow's TFLiteConverter can convert";
    if (name.ends_with("/data.pkl")) return "not a .tflite model: it is a PyTorch checkpoint";
  }
  return "the archive has no .tflite model";
}

Bytes only_model(archive::Reader& reader) {
  std::vector<std::string> models;
  std::vector<std::string> others;
  Bytes model;
  while (const auto entry = reader.next()) {
    const std::string_view start = reader.read();
    const bool is_model =
        tflite::has_identifier(std::as_bytes(std::span(start))) || files::has_model_extension(entry->name);
    (is_model ? models : others).push_back(entry->name);
    if (is_model && models.size() == 1) model = reader.read_rest(std::string(start));
  }
  if (models.size() > 1)
    throw ModelError(fmt::format("the archive must hold one model, but holds {}: {}", models.size(), listed(models)));
  if (models.empty()) throw ModelError(fmt::format("{}; it holds {}", kind_of_archive(others), listed(others)));
  return model;
}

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

Bytes read_model_file(const std::string& path) {
  Bytes file = contents_of(path);
  if (tflite::has_identifier(file.span())) return file;
  if (boost::iends_with(path, ".tfltext")) return write_tflite(text::parse(file.text(), path).model);
  // A tar reader takes zeros for an empty archive, but they are more likely a model that is still being written.
  if (file.empty() || file.data()[0] == std::byte{0}) return file;
  archive::Reader reader(file.span(), archive::Format::Any, unpacked_limit(file));
  return reader.is_open() ? only_model(reader) : file;
}

Model load_model(const std::string& path) {
  try {
    Model model = read_tflite(read_model_file(path));
    refuse_malformed_operators(model);
    return model;
  } catch (const ModelError& error) {
    throw ModelError(fmt::format("{}: {}", printable(path), error.what()));
  }
}

}  // namespace tflpipe
