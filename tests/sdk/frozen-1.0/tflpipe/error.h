#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tflpipe/export.h"

namespace tflpipe {

/// A pass or the system failed (exit status 1). The base of every error that tflpipe throws.
class TFLPIPE_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, int exit_status = 1)
      : std::runtime_error(message), exit_status_(exit_status) {}
  int exit_status() const { return exit_status_; }  ///< What the program exits with.

 private:
  int exit_status_;
};

/// Bad arguments, options, pipeline or data file (exit status 2).
class TFLPIPE_API UsageError : public Error {
 public:
  explicit UsageError(const std::string& message) : Error(message, 2) {}
};

/// The model is malformed, or holds something that is not supported (exit status 3).
class TFLPIPE_API ModelError : public Error {
 public:
  explicit ModelError(const std::string& message) : Error(message, 3) {}
};

/// The model may be sound, but the evaluator has no kernel for this operator, type or option (exit status 3).
class TFLPIPE_API NoKernelError : public ModelError {
 public:
  using ModelError::ModelError;
};

/// Verification, a gate or a budget failed (exit status 4).
class TFLPIPE_API CheckError : public Error {
 public:
  explicit CheckError(const std::string& message) : Error(message, 4) {}
};

/// `; did you mean 'x'?` for the candidate nearest to `word`, or nothing if none is near. Append it to a message.
TFLPIPE_API std::string did_you_mean(std::string_view word, std::span<const std::string> candidates);

/// Text from a model or a user, made safe for a terminal: control characters and invalid UTF-8 become `\xNN`.
TFLPIPE_API std::string printable(std::string_view text);

}  // namespace tflpipe
