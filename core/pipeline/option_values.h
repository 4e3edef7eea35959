#pragma once

#include <functional>
#include <string>

#include "support/yaml/node.h"
#include "tflpipe/option.h"

namespace tflpipe {

/// Makes a path absolute, given the node that it was written in.
using PathResolver = std::function<std::string(const yaml::Node& path)>;

/// The value of an option, in the form that `Option<T>` reads. Throws UsageError at the node that does not fit.
Value option_value(const OptionSpec& spec, const yaml::Node& node, const PathResolver& resolve_path);

/// Whether the option takes a path or any text, so that `no` and `[v2].npy` are names to it.
bool takes_text(const OptionSpec& spec);

/// Throws UsageError if nothing follows the key, as where a template's variable was unset.
void refuse_blank(const yaml::Entry& entry);

/// The option's default in the form that `Option<T>` reads.
Value default_value(const OptionSpec& spec);

/// For help: "list of text", "size or min".
std::string describe_type(const OptionSpec& spec);

}  // namespace tflpipe
