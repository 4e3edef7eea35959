#pragma once

// The `.case` files of docs/text-form.md.

#include <optional>
#include <string>
#include <vector>

#include "tflpipe/pipeline.h"

namespace tflpipe::testkit {

struct TextCase {
  struct Stage {
    bool is_pipeline = false;
    /// `NAME` or `NAME {OPTIONS}`.
    std::string text;
  };
  enum class Verdict : std::uint8_t { Missing, Becomes, Unchanged, Changes, Fails, AgreesOn };

  std::string file;
  int line = 0;
  std::vector<Stage> stages{};
  std::string before{};
  Verdict verdict = Verdict::Missing;
  int verdict_line = 0;
  /// The expected graph, the expected part of an error, or the constants to agree on.
  std::string expected{};

  bool has_text_after_verdict() const { return verdict == Verdict::Becomes || verdict == Verdict::AgreesOn; }
};

std::vector<TextCase> split_cases(std::string_view text, const std::string& file);

/// Why the case fails; nothing if it passes. `gaps` gains what could not be verified by value.
std::optional<std::string> run_case(const TextCase& text_case, const std::vector<std::string>& plugin_path,
                                    const RunOptions& options, std::vector<std::string>& gaps);

}  // namespace tflpipe::testkit
