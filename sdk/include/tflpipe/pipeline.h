#pragma once

// The engine as a library:
//
//   const tflpipe::Pipeline pipeline = tflpipe::Pipeline::load("optimize");
//   const tflpipe::RunResult result = pipeline.run_file("model.tflite");
//   if (result.exit_status == 0) use(result.model, result.report["after"]["ops"].as_int());

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

class Registry;

namespace detail {
struct ResolvedPipeline;
}

/// What `--set` and `--plugin-path` give, and the program's own passes.
struct PipelineSettings {
  /// `PARAM=VALUE` or `PASS.OPTION=VALUE`; paths and names as typed, anything else in YAML.
  std::vector<std::string> set{};
  /// Plugins, or folders of them, to load besides the shipped ones.
  std::vector<std::string> plugin_path{};
  /// Adds passes and operators that need no plugin, as the block of TFLPIPE_PLUGIN does (plugin.h). Called once.
  std::function<void(Registry& registry)> register_passes{};
};

enum class Verify : std::uint8_t {  ///< As `--verify`.
  Builtin,
  /// The built-in check, and then the user's own LiteRT or TensorFlow.
  LiteRt,
  Off,
};

/// The caller's own measure of a model, such as its accuracy on a test set. Higher is better.
struct Metric {
  std::string name;
  /// Called on the run's own thread, for the original, the result, and each choice that `quantize` tries.
  std::function<double(const Bytes& tflite_file)> score;
  /// `quantize` widens layers to reach it, and a result under it fails the run.
  std::optional<double> floor{};
};

/// How to run a pipeline on one model. Each callback is optional.
struct RunOptions {
  Verify verify = Verify::Builtin;
  /// The name of the products without their suffixes.
  std::string stem = "model";
  int jobs = 1;
  /// Also report why rewrites declined.
  bool explain = false;
  /// Called with a pass's name before it runs, and with an empty one after.
  std::function<void(std::string_view pass)> on_pass{};
  /// Called after each step that changed the model, before it is verified. `step` counts from 1.
  std::function<void(int step, std::string_view pass, const Model& model)> on_change{};
  /// May be called from several threads.
  std::function<void(std::string_view activity, std::size_t done, std::size_t total)> on_progress{};
  /// Once this returns true, the run ends with `RunResult::cancelled`. It is asked for each operator that is evaluated
  /// or offered to rewrites, from several threads at once, so it should do no more than read a flag or a clock.
  std::function<bool()> should_cancel{};
  /// Put small views of the worst samples in the report, unless `verify.worst_samples` says otherwise.
  bool show_samples = false;
  /// Reported as `verification.metric`.
  std::optional<Metric> metric{};
};

/// A file that a pass made, to be named `<stem><suffix>`.
struct Product {
  std::string suffix;
  Bytes contents;
};

struct RunResult {  ///< What came of one model.
  /// As the program's. Unless it is 0, `report["error"]` says why, there is no model, and no product but
  /// `.failure.case`.
  int exit_status = 0;
  /// As `<stem>.report.json`.
  Value report{};
  /// The `.tflite` file that went in, and the one that came out.
  Bytes original{};
  Bytes model{};
  std::vector<Product> products{};
  /// Whether `RunOptions::should_cancel` ended the run. `exit_status` is then 1, and `report["status"]` "cancelled".
  bool cancelled = false;
};

/// A checked list of passes with their options. One pipeline may run on several threads at once.
class TFLPIPE_API Pipeline {
 public:
  /// A pipeline file, or a shipped pipeline by name. Throws UsageError with the file, line and column of a mistake.
  static Pipeline load(const std::string& name_or_path, const PipelineSettings& settings = {});
  /// The same from YAML text. Errors and the report call it `name`, and its relative paths count from that name's
  /// folder.
  static Pipeline from_text(std::string_view yaml, const PipelineSettings& settings = {},
                            const std::string& name = "pipeline");
  /// The named passes, in order.
  static Pipeline of_passes(const std::vector<std::string>& passes, const PipelineSettings& settings = {});

  /// These report failure in the result, and write no file.
  RunResult run(const Bytes& tflite_file, const RunOptions& options = {}) const;
  /// `path` is as for `load_model`.
  RunResult run_file(const std::string& path, const RunOptions& options = {}) const;

  /// The absolute paths of what it reads besides the model: pipeline files, data files and folders, and plugins.
  std::vector<std::string> files() const;
  /// The passes that it could name, shipped, loaded or registered, in alphabetical order.
  std::vector<std::string> available_passes() const;

 private:
  explicit Pipeline(std::shared_ptr<const detail::ResolvedPipeline> resolved) : resolved_(std::move(resolved)) {}
  std::shared_ptr<const detail::ResolvedPipeline> resolved_;
};

}  // namespace tflpipe
