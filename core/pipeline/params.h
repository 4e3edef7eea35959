#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/yaml/node.h"

namespace tflpipe {

/// The values of one pipeline file's `params:`, for its `${name}` references.
class Params {
 public:
  /// `given` overrides the defaults that `declared` has. Throws UsageError for a name that is not declared.
  Params(const yaml::Node* declared, const std::vector<yaml::Entry>& given, const std::string& pipeline);

  /// The declarations of the params that have no default and were given no value. They read as null.
  const std::vector<yaml::Entry>& missing() const { return missing_; }

  /// Whether the param's default is true or false, so that it takes nothing else.
  bool is_switch(const std::string& name) const { return switches_.contains(name); }

  /// A scalar that is one reference becomes the param's value, whatever its kind; references within text are spelled
  /// out.
  yaml::Node substitute(const yaml::Node& node) const;

 private:
  const yaml::Node& value_of(const std::string& name, const yaml::Node& reference) const;
  yaml::Node substitute_text(const yaml::Node& node) const;

  std::map<std::string, yaml::Node> values_;
  std::vector<std::string> names_;
  std::set<std::string> switches_;
  std::vector<yaml::Entry> missing_;
};

}  // namespace tflpipe
