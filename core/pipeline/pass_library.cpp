#include "pipeline/pass_library.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <filesystem>

#include "pipeline/plugin_file.h"
#include "pipeline/python/plugin.h"
#include "support/installation.h"

namespace tflpipe {

namespace fs = std::filesystem;

struct detail::Registrations {
  std::vector<Pass> passes;
  std::vector<std::pair<std::string, CustomOperator>> operators;
};

bool is_pass_name(std::string_view name) {
  constexpr auto keywords = std::to_array<std::string_view>({"include", "repeat", "when", "unless", "with"});
  const bool is_word =
      !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
  return is_word && std::ranges::count(keywords, name) == 0;
}

void Registry::add(Pass pass) {
  if (!is_pass_name(pass.name)) {
    throw Error(fmt::format("'{}' cannot be the name of a pass; use lower-case words joined by hyphens", pass.name));
  }
  if (!pass.run && pass.rewrites.empty())
    throw Error(fmt::format("the pass {} has neither rewrites nor a run function", pass.name));
  if (!pass.rewrites.empty())
    pass.options.push_back(Option<std::vector<std::string>>(std::string(disable_option), "Rewrites to switch off"));
  registrations_->passes.push_back(std::move(pass));
}

void Registry::add_operator(std::string custom_name, CustomOperator definition) {
  if (!definition.shapes) throw Error(fmt::format("the operator {} has no shape rule", custom_name));
  registrations_->operators.emplace_back(std::move(custom_name), std::move(definition));
}

PassLibrary::PassLibrary(const std::vector<std::string>& plugin_path) {
  if (const std::string shipped = installation_prefix() + "/lib/tflpipe"; fs::exists(shipped)) load_folder(shipped);
  for (const std::string& path : plugin_path) {
    if (fs::is_directory(path)) load_folder(path);
    else load(path);
  }
}

void PassLibrary::load_folder(const std::string& folder) {
  std::set<std::string> plugins;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    // Other Python files there may be scripts, or modules that a plugin imports.
    if (entry.path().extension() == ".so" || boost::iends_with(entry.path().native(), "plugin.py"))
      plugins.insert(entry.path());
  }
  for (const std::string& plugin : plugins) load(plugin);
}

void PassLibrary::load(const std::string& file) {
  if (!fs::exists(file))
    throw UsageError(fmt::format("the plugin {} does not exist; has it been built?", printable(file)));
  const std::string plugin = fs::canonical(file);
  if (!plugins_.insert(plugin).second) return;
  files_.insert(plugin);
  if (python::is_plugin(plugin)) {
    const auto declare = [&](Registry& registry) {
      for (const std::string& imported : python::load_plugin(plugin, registry)) files_.insert(imported);
    };
    return add(declare, plugin);
  }
  const PluginInfo& info = open_plugin(plugin);
  detail::Registrations registrations;
  try {
    Registry registry(registrations);
    info.declare(registry);
  } catch (const std::exception& error) {
    throw Error(printable(fmt::format("the plugin {} failed while declaring its passes: {}", plugin, error.what())));
  } catch (...) {
    throw Error(printable(fmt::format("the plugin {} threw while declaring its passes", plugin)));
  }
  claim_names(std::move(registrations), plugin);
}

void PassLibrary::add(const std::function<void(Registry&)>& declare, const std::string& owner) {
  detail::Registrations registrations;
  Registry registry(registrations);
  declare(registry);
  claim_names(std::move(registrations), owner);
}

void PassLibrary::claim_names(detail::Registrations registrations, const std::string& owner) {
  const auto claim = [&](auto& table, std::string_view what, const std::string& name, auto& item) {
    const auto [place, is_new] = table.insert({name, {std::move(item), owner}});
    if (!is_new)
      throw UsageError(
          printable(fmt::format("the {} {} is claimed by both {} and {}", what, name, place->second.plugin, owner)));
  };
  for (Pass& pass : registrations.passes) claim(passes_, "pass", std::string(pass.name), pass);
  for (auto& [name, definition] : registrations.operators) claim(operators_, "operator", name, definition);
}

const PassLibrary::Entry* PassLibrary::find(const std::string& name) const {
  const auto found = passes_.find(name);
  return found == passes_.end() ? nullptr : &found->second;
}

std::vector<std::string> PassLibrary::pass_names() const {
  std::vector<std::string> names;
  names.reserve(passes_.size());
  for (const auto& [name, entry] : passes_) names.push_back(name);
  return names;
}

std::vector<std::string> PassLibrary::rewrite_names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : passes_)
    std::ranges::transform(entry.pass.rewrites, std::back_inserter(names), &Rewrite::name);
  return names;
}

void PassLibrary::define_operators(Model& model) const {
  for (const auto& [name, custom] : operators_) model.define_operator(name, custom.definition);
}

}  // namespace tflpipe
