#include "pipeline/resolve.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <filesystem>
#include <utility>

#include "pipeline/option_values.h"
#include "pipeline/params.h"
#include "pipeline/setting.h"
#include "support/yaml/parse.h"
#include "tflpipe/installation.h"

namespace tflpipe {
namespace {

namespace fs = std::filesystem;
using detail::ResolvedPipeline;
using yaml::Entry;
using yaml::Node;

constexpr std::size_t max_include_depth = 32;
constexpr int max_steps = 10'000;

bool looks_like_path(const std::string& reference) { return reference.find_first_of("/.") != std::string::npos; }

Node argument(const std::string& source, const std::string& text) {
  return Node::scalar(text, true, {std::make_shared<std::string>(source)});
}

// The step's options and conditions are not checked against values when it will not run.
struct Scope {
  const Params& params;
  bool runs;
};

// A value such as `no` is false to a condition, unless it names something: that shows only where it is used, which may
// be after the condition. Values are known by the place where they were written.
class FalseWords {
 public:
  bool is_false(const Node& value) {
    if (value.try_bool().value_or(true) || names_.contains(to_string(value.position()))) return false;
    taken_for_false_.insert(to_string(value.position()));
    return true;
  }
  void note_name(const Node& value) {
    if (value.try_bool()) names_.insert(to_string(value.position()));
  }
  /// Whether a condition has been misjudged since the last call, so that the steps must be chosen again.
  bool misled() {
    return std::ranges::any_of(std::exchange(taken_for_false_, {}),
                               [&](const std::string& place) { return names_.contains(place); });
  }

 private:
  std::set<std::string> names_;
  std::set<std::string> taken_for_false_;
};

class Resolver {
 public:
  Resolver(std::string name, PassLibrary library, const PipelineSettings& settings, MissingParams missing,
           FalseWords& false_words)
      : result_(std::make_shared<ResolvedPipeline>(ResolvedPipeline{std::move(name), std::move(library)})),
        missing_(missing),
        false_words_(false_words) {
    for (const std::string& setting : settings.set) read_setting(setting);
  }

  std::shared_ptr<ResolvedPipeline> from_file(const std::string& file) {
    add_file(file, params_, nullptr, true, result_->steps);
    return finish();
  }

  std::shared_ptr<ResolvedPipeline> from_text(std::string_view text) {
    add_document(yaml::parse(text, result_->name), result_->name, params_, nullptr, true, result_->steps);
    return finish();
  }

  std::shared_ptr<ResolvedPipeline> from_passes(const std::vector<std::string>& passes) {
    if (!params_.empty()) {
      throw params_[0].key.error(fmt::format("with --pass, name the pass too: --set {}.{}=...",
                                             printable(passes.back()), printable(params_[0].name())));
    }
    for (const std::string& name : passes) add_pass(argument("--pass", name), {}, true, result_->steps);
    return finish();
  }

 private:
  void read_setting(const std::string& setting) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos)
      throw UsageError(fmt::format("--set takes NAME=VALUE, not '{}'", printable(setting)));
    const std::string name = setting.substr(0, equals);
    const std::string source = "--set " + name;
    const Node value = setting_value(name, setting.substr(equals + 1));
    const std::size_t dot = name.find('.');
    if (dot == std::string::npos) params_.push_back({argument(source, name), value});
    else overrides_[name.substr(0, dot)].push_back({argument(source, name.substr(dot + 1)), value});
  }

  std::shared_ptr<ResolvedPipeline> finish() {
    verify_.insert(verify_.end(), overrides_["verify"].begin(), overrides_["verify"].end());
    result_->verify = VerifySettings::from(option_values("verify", VerifySettings::options(), verify_, nullptr));
    passes_seen_.emplace_back("verify");
    for (const auto& [pass, entries] : overrides_) {
      if (std::ranges::count(passes_seen_, pass) > 0) continue;
      throw entries[0].key.error(
          fmt::format("no step runs a pass '{}'{}", printable(pass), did_you_mean(pass, passes_seen_)));
    }
    return result_;
  }

  // A path counts from the file that it was written in, or else from the caller.
  fs::path path_of(const Node& node) const {
    const auto& source = node.position().source;
    const bool in_file = source && sources_.contains(*source);
    return ((in_file ? fs::path(*source).parent_path() : fs::path()) / node.as_string()).lexically_normal();
  }

  // The word `false` switches a step off wherever it goes, unless it is the name of a file that is there.
  void note_name(const Node& value, bool is_path) {
    if (!value.is_scalar()) return;
    std::error_code ignored;
    const Node literal = value.literally();
    if (!boost::iequals(literal.as_string(), "false") || (is_path && fs::exists(path_of(literal), ignored)))
      false_words_.note_name(value);
  }

  std::string existing_path(const Node& node) {
    const fs::path path = path_of(node);
    std::error_code error;
    if (!fs::exists(path, error))
      throw node.error(fmt::format("there is no file or folder '{}'", printable(path.string())));
    return *result_->files.insert(fs::absolute(path)).first;
  }

  void add_file(const std::string& file, const std::vector<Entry>& given, const Node* includer, bool runs,
                std::vector<PipelineStep>& steps) {
    const Node root = yaml::parse_file(file);
    // A file may have no real path, as one in memory has none. The limit on depth then ends a cycle.
    std::error_code unresolved;
    const std::string identity = fs::weakly_canonical(file, unresolved);
    if (!unresolved && std::ranges::count(open_files_, identity) > 0)
      throw includer->error(printable(file) + " includes itself");
    if (open_files_.size() == max_include_depth)
      throw includer->error(fmt::format("includes are nested more than {} deep", max_include_depth));
    open_files_.push_back(identity);
    result_->files.insert(fs::absolute(file).lexically_normal());
    add_document(root, file, given, includer, runs, steps);
    open_files_.pop_back();
  }

  void add_document(const Node& root, const std::string& source, const std::vector<Entry>& given, const Node* includer,
                    bool runs, std::vector<PipelineStep>& steps) {
    sources_.insert(source);
    if (!root.is_map()) throw root.error("a pipeline is a map with a list of steps, not " + root.describe());
    root.check_keys("a pipeline", {"description", "params", "plugins", "steps", "verify"});
    if (const Node* description = root.find("description"); description != nullptr && !description->is_null())
      description->as_string();

    const Params params(root.find("params"), given, fs::path(source).stem());
    if (runs) note_missing(params, includer);
    if (const Node* plugins = root.find("plugins")) load_plugins(params.substitute(*plugins));
    add_steps(root.at("steps"), {params, runs}, steps);
    // After the steps, so that a file's own settings come after those of the files that it includes.
    if (const Node* verify = root.find("verify")) {
      const Node block = params.substitute(*verify);
      check_entries("verify", VerifySettings::options(), block.as_map());
      if (runs) std::ranges::copy(block.as_map(), std::back_inserter(verify_));
    }
  }

  void note_missing(const Params& params, const Node* includer) {
    for (const Entry& param : params.missing()) {
      const Node* help = param.value.find("help");
      const std::string what = printable(
          fmt::format("the param '{}'{}", param.name(), help == nullptr ? "" : " (" + help->as_string() + ")"));
      if (includer != nullptr) {
        if (result_->missing_params.empty())
          throw includer->error(fmt::format("the included pipeline needs {}; give it under with:", what));
      } else if (missing_ == MissingParams::Allow) {
        result_->missing_params.push_back(param.name());
      } else {
        const std::string message =
            fmt::format("{} has no default; give it with --set {}=...", what, printable(param.name()));
        // The place in a shipped file is no place to mend anything.
        throw shipped_pipelines().contains(result_->name) ? UsageError(message) : param.key.error(message);
      }
    }
  }

  void load_plugins(const Node& plugins) {
    for (const Node& plugin : plugins.is_list() ? plugins.as_list() : std::vector{plugins}) {
      if (plugin.is_null()) continue;
      try {
        result_->library.load(path_of(plugin.literally()));
      } catch (const UsageError& error) {
        throw plugin.error(error.what());
      }
    }
  }

  void add_steps(const Node& list, const Scope& scope, std::vector<PipelineStep>& steps) {
    for (const Node& step : list.as_list()) {
      if (++step_count_ > max_steps) throw step.error(fmt::format("the pipeline has more than {} steps", max_steps));
      if (step.is_scalar()) add_pass(step, {}, scope.runs, steps);
      else if (step.is_map()) add_step(step, scope, steps);
      else throw step.error("a step is a pass's name or a map, not " + step.describe());
    }
  }

  bool holds(const Node& condition, const Params& params) {
    const std::string text = condition.is_scalar() ? condition.as_string() : "";
    const bool is_reference = text.starts_with("${") && text.find('}') + 1 == text.size();
    if (condition.is_blank() || (!is_reference && !condition.is_null() && !condition.try_bool())) {
      throw condition.error("a condition is one ${param}, true or false; there are no expressions");
    }
    const Node value = params.substitute(condition);
    if (is_reference && params.is_switch(text.substr(2, text.size() - 3))) return value.as_bool();
    if (value.is_quoted() && value.as_string().empty())
      throw value.error("the value is empty; give one, or null or false to skip the step");
    return !value.is_null() && !false_words_.is_false(value);
  }

  void add_step(const Node& step, const Scope& scope, std::vector<PipelineStep>& steps) {
    const Entry& action = action_of(step);
    bool runs = scope.runs;
    if (const Node* when = step.find("when")) runs = holds(*when, scope.params) && runs;
    if (const Node* unless = step.find("unless")) runs = !holds(*unless, scope.params) && runs;
    const Node* with = step.find("with");
    if (with != nullptr && action.name() != "include")
      throw with->error("with: belongs to an include; a pass's options go under its name");

    if (action.name() == "include") {
      const Node reference = scope.params.substitute(action.value).literally();
      if (reference.is_null() && !runs) return;
      const Node given = with == nullptr ? Node() : scope.params.substitute(*with);
      add_file(included_file(reference), given.as_map(), &action.value, runs, steps);
    } else if (action.name() == "repeat") {
      PipelineStep repeat;
      add_steps(action.value, {scope.params, runs}, repeat.repeated);
      if (!repeat.repeated.empty()) steps.push_back(std::move(repeat));
    } else {
      add_pass(action.key, scope.params.substitute(action.value), runs, steps);
    }
  }

  static const Entry& action_of(const Node& step) {
    const std::vector<std::string> modifiers{"when", "unless", "with"};
    const Entry* action = nullptr;
    for (const Entry& entry : step.as_map()) {
      if (std::ranges::count(modifiers, entry.name()) > 0) continue;
      if (action == nullptr) {
        action = &entry;
        continue;
      }
      const std::string hint = did_you_mean(entry.name(), modifiers);
      throw entry.key.error(
          printable(fmt::format("this step already runs '{}', and has no key '{}'", action->name(), entry.name())) +
          (hint.empty() ? "; indent an option under its pass, and start another step with '-'" : hint));
    }
    if (action == nullptr) throw step.error("this step names no pass, include or repeat");
    return *action;
  }

  std::string included_file(const Node& reference) const {
    try {
      const std::string& text = reference.as_string();
      const auto shipped = shipped_pipelines();
      if (shipped.contains(text)) return shipped.at(text);
      return find_pipeline(looks_like_path(text) || fs::exists(path_of(reference)) ? path_of(reference).string()
                                                                                   : text);
    } catch (const UsageError& error) {
      if (!reference.is_scalar()) throw;
      throw reference.error(error.what());
    }
  }

  const Pass& find_pass(const Node& name) const {
    if (const PassLibrary::Entry* entry = result_->library.find(name.as_string())) return entry->pass;
    std::vector<std::string> known = result_->library.pass_names();
    known.insert(known.end(), {"include", "repeat"});
    std::string hint = did_you_mean(name.as_string(), known);
    if (shipped_pipelines().contains(name.as_string()))
      hint = fmt::format("; it is a pipeline, so write 'include: {}'", name.as_string());
    if (hint.empty()) hint = "; `tflpipe passes` lists them, and plugins: or --plugin-path adds yours";
    throw name.error(fmt::format("there is no pass '{}'{}", printable(name.as_string()), hint));
  }

  void add_pass(const Node& name, const Node& options, bool runs, std::vector<PipelineStep>& steps) {
    const Pass& pass = find_pass(name);
    passes_seen_.push_back(pass.name);
    if (!options.is_map() && !options.is_null())
      throw options.error(fmt::format("the options of {} are a map, not {}", pass.name, options.describe()));
    std::vector<Entry> entries = options.as_map();
    if (overrides_.contains(pass.name)) std::ranges::copy(overrides_[pass.name], std::back_inserter(entries));
    check_entries(pass.name, pass.options, entries);
    for (const Entry& entry : entries) {
      if (entry.name() == disable_option && !pass.rewrites.empty()) check_rewrite_names(entry.value);
    }
    if (runs) steps.push_back({&pass, option_values(pass.name, pass.options, entries, &name)});
    else check_unused_values(pass.options, entries);
  }

  // Any loaded pass's rewrites will do, so that a pipeline can hand one list to all of its passes.
  void check_rewrite_names(const Node& list) const {
    const std::vector<std::string> known = result_->library.rewrite_names();
    for (const Node& name : list.is_scalar() ? std::vector{list} : list.as_list()) {
      if (std::ranges::count(known, name.as_string()) > 0) continue;
      throw name.error(fmt::format("there is no rewrite '{}'{}", printable(name.as_string()),
                                   did_you_mean(name.as_string(), known)));
    }
  }

  void check_entries(const std::string& owner, const std::vector<OptionSpec>& specs,
                     const std::vector<Entry>& entries) {
    std::vector<std::string> names;
    std::ranges::transform(specs, std::back_inserter(names), &OptionSpec::name);
    for (const Entry& entry : entries) {
      if (const auto spec = std::ranges::find(specs, entry.name(), &OptionSpec::name); spec != specs.end()) {
        refuse_blank(entry);
        if (takes_text(*spec)) note_name(entry.value, spec->scalar == OptionSpec::Scalar::Path);
        continue;
      }
      std::string hint = did_you_mean(entry.name(), names);
      if (hint.empty()) hint = names.empty() ? "; it has none" : fmt::format("; it has {}", fmt::join(names, ", "));
      throw entry.key.error(fmt::format("{} has no option '{}'{}", owner, printable(entry.name()), hint));
    }
  }

  // A mistake in a skipped step is still one, unless the value is the very param that switched the step off.
  static void check_unused_values(const std::vector<OptionSpec>& specs, const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
      if (entry.value.try_bool() || entry.value.is_list() || entry.value.is_map()) continue;
      option_value(*std::ranges::find(specs, entry.name(), &OptionSpec::name), entry.value, &Node::as_string);
    }
  }

  // The last entry of a name that is not null counts.
  Value option_values(const std::string& owner, const std::vector<OptionSpec>& specs, const std::vector<Entry>& entries,
                      const Node* step) {
    check_entries(owner, specs, entries);
    Value values = Value::Map{};
    for (const OptionSpec& spec : specs) {
      Node given;
      for (const Entry& entry : entries) {
        if (entry.name() == spec.name && !entry.value.is_null()) given = entry.value;
      }
      if (given.is_null() && spec.required && step != nullptr && result_->missing_params.empty()) {
        throw step->error(fmt::format("{} needs the option '{}' ({})", owner, spec.name, spec.help));
      }
      values.set(spec.name, option_value(spec, given, [&](const Node& path) { return existing_path(path); }));
    }
    return values;
  }

  std::shared_ptr<ResolvedPipeline> result_;
  MissingParams missing_;
  FalseWords& false_words_;
  std::vector<Entry> params_;
  std::map<std::string, std::vector<Entry>> overrides_;
  std::vector<Entry> verify_;
  std::vector<std::string> passes_seen_;
  std::vector<std::string> open_files_;
  std::set<std::string> sources_;
  int step_count_ = 0;
};

PassLibrary library_for(const PipelineSettings& settings) {
  PassLibrary library(settings.plugin_path);
  if (settings.register_passes) library.add(settings.register_passes, "this program");
  return library;
}

std::shared_ptr<ResolvedPipeline> resolve(const std::string& name, const PipelineSettings& settings,
                                          MissingParams missing,
                                          const std::function<std::shared_ptr<ResolvedPipeline>(Resolver&)>& read) {
  const PassLibrary library = library_for(settings);
  FalseWords false_words;
  while (true) {
    Resolver resolver(name, library, settings, missing, false_words);
    auto resolved = read(resolver);
    if (!false_words.misled()) return resolved;
  }
}

}  // namespace

std::vector<std::string> ResolvedPipeline::files_read() const {
  std::vector<std::string> paths(files.begin(), files.end());
  paths.insert(paths.end(), library.files().begin(), library.files().end());
  return paths;
}

std::map<std::string, std::string> shipped_pipelines() {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(data_folder() + "/pipelines")) {
    if (entry.path().extension() == ".yaml") files[entry.path().stem()] = entry.path();
  }
  return files;
}

std::string find_pipeline(const std::string& name_or_path) {
  const auto shipped = shipped_pipelines();
  if (shipped.contains(name_or_path)) return shipped.at(name_or_path);
  std::error_code error;
  if (fs::exists(name_or_path, error)) return name_or_path;
  if (looks_like_path(name_or_path))
    throw UsageError(fmt::format("there is no pipeline file '{}'", printable(name_or_path)));
  std::vector<std::string> names;
  names.reserve(shipped.size());
  for (const auto& [name, file] : shipped) names.push_back(name);
  const std::string hint = did_you_mean(name_or_path, names);
  throw UsageError(fmt::format("there is no pipeline '{}'{}", printable(name_or_path),
                               hint.empty() ? "; `tflpipe pipelines` lists them" : hint));
}

std::shared_ptr<ResolvedPipeline> resolve_pipeline(const std::string& name_or_path, const PipelineSettings& settings,
                                                   MissingParams missing) {
  const std::string file = find_pipeline(name_or_path);
  return resolve(name_or_path, settings, missing, [&](Resolver& resolver) { return resolver.from_file(file); });
}

std::shared_ptr<ResolvedPipeline> resolve_text(std::string_view yaml, const std::string& name,
                                               const PipelineSettings& settings) {
  return resolve(name, settings, MissingParams::Refuse, [&](Resolver& resolver) { return resolver.from_text(yaml); });
}

std::shared_ptr<ResolvedPipeline> resolve_passes(const std::vector<std::string>& passes,
                                                 const PipelineSettings& settings) {
  if (passes.empty()) throw UsageError("no pass is named");
  return resolve(fmt::format("{}", fmt::join(passes, ", ")), settings, MissingParams::Refuse,
                 [&](Resolver& resolver) { return resolver.from_passes(passes); });
}

}  // namespace tflpipe
