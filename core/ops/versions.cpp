// The version that an operator needs, and the release of TensorFlow Lite or LiteRT that brought it.

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <string_view>

#include "ir/op_version.h"
#include "ops/definition.h"
#include "ops/releases.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

std::array<int, 3> numbers_of(std::string_view release) {
  std::array<int, 3> numbers{};
  for (int& number : numbers) {
    const char* end = std::from_chars(release.data(), release.data() + release.size(), number).ptr;
    release.remove_prefix(std::min<std::size_t>(end - release.data() + 1, release.size()));
  }
  return numbers;
}

}  // namespace

int required_version(Op op) {
  std::optional<int> required;
  for (const Version& version : definition_of(op.code()).versions) {
    if (version.needed.holds) required = version.needed.holds(op) ? version.number : required.value_or(1);
  }
  return required ? *required : stored_version(op).version;
}

int operator_version(Op op) {
  const StoredVersion stored = stored_version(op);
  return stored.outdated ? required_version(op) : stored.version;
}

std::string runtime_version(OpCode code, int version) {
  const std::vector<Version>& versions = definition_of(code).versions;
  const auto found = std::ranges::find(versions, version, &Version::number);
  return found == versions.end() ? std::string() : std::string(found->release);
}

bool is_newer_than_known(Op op) {
  const int version = stored_version(op).version;
  return version > 1 && runtime_version(op.code(), version).empty();
}

std::string runtime_version(const Model& model) {
  // Few operators differ in kind or version, and a look-up costs more than a set does.
  std::set<std::pair<OpCode, int>> kinds;
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) kinds.insert({op.code(), operator_version(op)});
  }
  std::string newest;
  for (const auto& [code, version] : kinds) {
    std::string release = runtime_version(code, version);
    if (numbers_of(release) > numbers_of(newest)) newest = std::move(release);
  }
  return newest;
}

}  // namespace tflpipe
