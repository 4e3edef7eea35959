#pragma once

namespace tflpipe::cli {

/// Answers one request of the Python package, on the socket that is the standard input. Python runs each pipeline in
/// a child, as the daemon does: it gets the program's very bytes, and no crash or library reaches its own process.
int answer_python_call();

}  // namespace tflpipe::cli
