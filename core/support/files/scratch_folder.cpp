#include "support/files/scratch_folder.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "support/files/descriptor.h"
#include "support/files/staged_file.h"

namespace tflpipe::files {

ScratchFolder::ScratchFolder()
    : path_(std::filesystem::absolute(std::filesystem::temp_directory_path()) / "tflpipe-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw FileError("create", path_, errno);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void ScratchFolder::put(const std::string& name, std::string_view contents) const {
  StagedFile(path(name), contents).commit();
}

}  // namespace tflpipe::files
