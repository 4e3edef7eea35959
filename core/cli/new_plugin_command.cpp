#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <filesystem>

#include "cli/command.h"
#include "pipeline/pass_library.h"
#include "support/files/read.h"
#include "support/files/staged_file.h"
#include "support/installation.h"

namespace tflpipe::cli {
namespace {

namespace fs = std::filesystem;

// The name as one word for CMake and file names: each run of other characters becomes one `separator`.
std::string as_word(const std::string& name, bool lower_case, std::string_view kept, char separator) {
  std::string word;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0 || kept.find(static_cast<char>(letter)) != std::string_view::npos) {
      word += static_cast<char>(lower_case ? std::tolower(letter) : letter);
    } else if (!word.empty() && word.back() != separator) {
      word += separator;
    }
  }
  return word.substr(0, word.find_last_not_of(separator) + 1);
}

void refuse_taken_name(const std::string& pass) {
  const bool is_reserved =
      pass == "all" || pass == "clean" || pass == "test" || pass == "install" || pass == "help" || pass == "verify";
  if (is_reserved || !is_pass_name(pass) || PassLibrary({}).find(pass) != nullptr) {
    throw UsageError(
        fmt::format("'{}' cannot name a new pass, as it is empty, reserved or taken; choose another name", pass));
  }
}

std::vector<fs::directory_entry> template_files(bool in_python) {
  const fs::path folder = data_folder() + "/template";
  std::vector files{fs::directory_entry(folder / "plugin.case")};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / (in_python ? "python" : "cpp"))) {
    // Python leaves a folder of compiled files when it installs a package.
    if (entry.is_regular_file()) files.push_back(entry);
  }
  return files;
}

int write_plugin(const Arguments& arguments) {
  const fs::path folder = (fs::path(arguments.get("NAME")) / "").parent_path();
  const std::string name = as_word(folder.filename(), false, "-_", '_');
  const std::string pass = as_word(folder.filename(), true, "", '-');
  refuse_taken_name(pass);
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw UsageError(fmt::format("{} already exists", printable(folder.string())));
  }
  std::vector<files::StagedFile> staged;
  const bool in_python = arguments.has("--python");
  for (const fs::directory_entry& entry : template_files(in_python)) {
    std::string text(files::read_file(entry.path()).text());
    boost::replace_all(text, "@NAME@", name);
    boost::replace_all(text, "@PASS@", pass);
    boost::replace_all(text, "@PREFIX@", installation_prefix());
    staged.emplace_back(folder / entry.path().filename(), text);
  }
  files::StagedFile::commit(staged);
  fmt::print("Wrote {}, with the pass {}. In that folder:\n  {}\n  tflpipe run pipeline.yaml MODEL.tflite\n",
             printable(folder.string()), pass,
             in_python ? "tflpipe test plugin.case --plugin-path plugin.py"
                       : "cmake -S . -B build && cmake --build build\n  ctest --test-dir build");
  return 0;
}

}  // namespace

Command new_plugin_command() {
  return {"new-plugin",
          "Start a plugin: a folder with a working pass and its test",
          {{"NAME", "", "The folder to write; the pass is named after it", Count::Required},
           {"--python", "", "Write it in Python, which needs no compiler, instead of C++"}},
          write_plugin};
}

}  // namespace tflpipe::cli
