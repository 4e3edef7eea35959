#pragma once

// From pipeline files to a checked list of steps: params filled in, includes spliced, conditions decided.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "pipeline/pass_library.h"
#include "tflpipe/pipeline.h"
#include "verify/verify_settings.h"

namespace tflpipe {

struct PipelineStep {
  /// Null for a `repeat`.
  const Pass* pass = nullptr;
  /// A value for each of the pass's options.
  Value options{};
  std::vector<PipelineStep> repeated{};
};

struct detail::ResolvedPipeline {
  std::string name;
  PassLibrary library;
  std::vector<PipelineStep> steps{};
  VerifySettings verify{};
  /// The pipeline files and data that a run reads; the library lists the plugins.
  std::set<std::string> files{};
  /// Required params that were not set, where that was allowed.
  std::vector<std::string> missing_params{};

  /// `files`, and then the plugins.
  std::vector<std::string> files_read() const;
};

enum class MissingParams : std::uint8_t { Refuse, Allow };

std::shared_ptr<detail::ResolvedPipeline> resolve_pipeline(const std::string& name_or_path,
                                                           const PipelineSettings& settings, MissingParams missing);
std::shared_ptr<detail::ResolvedPipeline> resolve_text(std::string_view yaml, const std::string& name,
                                                       const PipelineSettings& settings);
std::shared_ptr<detail::ResolvedPipeline> resolve_passes(const std::vector<std::string>& passes,
                                                         const PipelineSettings& settings);

/// The files of the shipped pipelines, by name.
std::map<std::string, std::string> shipped_pipelines();
/// The file that a user means by a pipeline's name or path. Throws UsageError.
std::string find_pipeline(const std::string& name_or_path);

}  // namespace tflpipe
