#pragma once

#include "commands/command.h"

namespace tflpipe::cli {

using commands::Arguments;
using commands::Command;
using commands::plugin_path_parameter;
using Count = commands::Parameter::Count;

Command bench_command();
Command diff_command();
Command eval_command();
Command inspect_command();
Command new_plugin_command();
Command passes_command();
Command pipelines_command();
Command report_command();
Command run_command();
Command test_command();
Command validate_command();

}  // namespace tflpipe::cli
