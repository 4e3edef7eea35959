#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tflpipe/plugin.h"

namespace tflpipe {

/// The option that every pass with rewrites gains.
inline constexpr std::string_view disable_option = "disable";

/// Whether a pipeline file could call a pass by this name.
bool is_pass_name(std::string_view name);

/// The passes and custom operators of the loaded plugins, and of a program that embeds the engine.
class PassLibrary {
 public:
  struct Entry {
    Pass pass;
    std::string plugin;
  };

  /// Loads the shipped plugins, then each plugin or folder of plugins on `plugin_path`.
  explicit PassLibrary(const std::vector<std::string>& plugin_path);

  /// Throws UsageError if the file is missing, is no plugin, or does not suit this host. Loads a file only once.
  void load(const std::string& file);
  /// Takes what `declare` registers. `owner` stands in messages where a plugin's path would.
  void add(const std::function<void(Registry&)>& declare, const std::string& owner);

  /// Null if there is none.
  const Entry* find(const std::string& name) const;
  const std::map<std::string, Entry>& passes() const { return passes_; }
  std::vector<std::string> pass_names() const;
  std::vector<std::string> rewrite_names() const;
  /// The plugins, and the modules of their own that Python's import.
  const std::set<std::string>& files() const { return files_; }
  void define_operators(Model& model) const;

 private:
  struct Operator {
    CustomOperator definition;
    std::string plugin;
  };
  void load_folder(const std::string& folder);
  void claim_names(detail::Registrations registrations, const std::string& owner);

  std::map<std::string, Entry> passes_;
  std::map<std::string, Operator> operators_;
  std::set<std::string> plugins_;
  std::set<std::string> files_;
};

}  // namespace tflpipe
