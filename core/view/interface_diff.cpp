#include "view/interface_diff.h"

#include <fmt/core.h>

#include <algorithm>

#include "view/statistics.h"
#include "view/wording.h"

namespace tflpipe::view {
namespace {

/// Each thing about a model that its callers see, and how it is.
using Facts = std::vector<std::pair<std::string, std::string>>;

std::string port_text(Tensor port) {
  const std::string scales = scales_text(port);
  return fmt::format("'{}' {}{}{}", port.name(), type_text(port), scales.empty() ? "" : " ", scales);
}

Facts interface_of(const Model& model) {
  Facts facts;
  for (const auto& [side, ports] : {std::pair{"input", model.main().inputs()}, {"output", model.main().outputs()}}) {
    for (std::size_t index = 0; index < ports.size(); ++index)
      facts.emplace_back(fmt::format("{} {}", side, index), port_text(ports[index]));
  }
  for (const Signature& signature : model.signatures()) {
    for (const auto& [side, entries] : {std::pair{"input", &signature.inputs}, {"output", &signature.outputs}}) {
      for (const auto& [name, tensor] : *entries) {
        facts.emplace_back(fmt::format("signature '{}' {} '{}'", signature.key, side, name), port_text(tensor));
      }
    }
  }
  for (const auto& [kind, attachments] : {std::pair{"metadata", metadata_of(model)}, {"file", attached_files(model)}}) {
    for (const auto& [name, size, text] : attachments) {
      facts.emplace_back(fmt::format("{} '{}'", kind, name), text.empty() ? count_text(size) + " bytes" : text);
    }
  }
  return facts;
}

}  // namespace

std::vector<Change> diff_interfaces(const Model& first, const Model& second) {
  std::vector<Change> changes;
  Facts unmatched = interface_of(second);
  for (const auto& [what, how] : interface_of(first)) {
    const auto other = std::ranges::find(unmatched, what, &Facts::value_type::first);
    const bool is_shared = other != unmatched.end();
    if (!is_shared || other->second != how) changes.push_back({what, how, is_shared ? other->second : ""});
    if (is_shared) unmatched.erase(other);
  }
  for (const auto& [what, how] : unmatched) changes.push_back({what, "", how});
  return changes;
}

}  // namespace tflpipe::view
