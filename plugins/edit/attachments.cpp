#include "attachments.h"

#include "archive/archive.h"
#include "tflpipe/error.h"

namespace tflpipe::edit {

std::vector<Metadata> read_attachments(const Bytes& zip) try {
  constexpr std::int64_t max_unpacked_bytes = std::int64_t{1} << 30;
  std::vector<Metadata> files;
  if (zip.empty()) return files;
  archive::Reader reader(zip.span(), archive::Format::Zip, max_unpacked_bytes);
  while (const auto entry = reader.next()) files.push_back({entry->name, reader.read_rest()});
  return files;
} catch (const ModelError& error) {
  throw ModelError(std::string("the attached files: ") + error.what());
}

Bytes write_attachments(const std::vector<Metadata>& files) {
  if (files.empty()) return {};
  return archive::write_zip(files.size(),
                            [&](std::size_t index) { return archive::File{files[index].name, files[index].data}; });
}

}  // namespace tflpipe::edit
