#include <fmt/core.h>
#include <strings.h>

#include <filesystem>
#include <set>

#include "cli/command.h"
#include "cli/signals.h"
#include "cli/testkit/text_case.h"
#include "support/files/read.h"

namespace tflpipe::cli {
namespace {

std::set<std::string> case_files(const std::vector<std::string>& paths) {
  std::set<std::string> files;
  for (const std::string& path : paths) {
    if (!std::filesystem::exists(path))
      throw UsageError(fmt::format("there is no file or folder '{}'", printable(path)));
    if (!std::filesystem::is_directory(path)) {
      files.insert(path);
      continue;
    }
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      // Hidden names are the attributes and locks that other programs leave beside a file.
      const bool is_hidden = entry.path().filename().string().starts_with('.');
      if (!is_hidden && strcasecmp(entry.path().extension().c_str(), ".case") == 0) files.insert(entry.path());
    }
  }
  return files;
}

int run_cases(const Arguments& arguments) {
  handle_signals();
  int passed = 0;
  int failed = 0;
  for (const std::string& file : case_files(arguments.all("CASES"))) {
    for (const testkit::TextCase& text_case : testkit::split_cases(files::read_file(file).text(), file)) {
      std::vector<std::string> gaps;
      const auto failure = testkit::run_case(text_case, arguments.all("--plugin-path"),
                                             {.explain = true, .on_pass = set_only_running_pass}, gaps);
      for (const std::string& gap : gaps)
        fmt::print("{}:{}: not fully verified: {}\n", printable(file), text_case.line, gap);
      if (failure) fmt::print("{}:{}: FAILED: {}\n", printable(file), text_case.line, *failure);
      ++(failure ? failed : passed);
    }
  }
  if (passed + failed == 0)
    throw UsageError("no case was found; one starts with a line '# pass: NAME' in a .case file");
  fmt::print("cases: {} passed, {} failed\n", passed, failed);
  return failed == 0 ? 0 : CheckError("").exit_status();
}

}  // namespace

Command test_command() {
  return {"test",
          "Run text cases that show what a pass must do",
          {{"CASES", "", ".case files, or folders of them", Count::AtLeastOne}, plugin_path_parameter()},
          run_cases};
}

}  // namespace tflpipe::cli
