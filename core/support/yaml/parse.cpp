#include "support/yaml/parse.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "support/files/read.h"

namespace tflpipe::yaml {
namespace {

constexpr std::string_view byte_order_mark = "\ufeff";

struct Extent {
  std::size_t size = 1;
  std::size_t depth = 0;
};

Extent extent_of(const Node& node) {
  if (node.is_scalar()) return {1 + node.as_string().size(), 0};
  Extent extent;
  const auto include = [&](const Node& child) {
    const Extent inner = extent_of(child);
    extent = {extent.size + inner.size, std::max(extent.depth, inner.depth + 1)};
  };
  if (node.is_list()) {
    for (const Node& item : node.as_list()) include(item);
    return extent;
  }
  for (const Entry& entry : node.as_map()) {
    include(entry.key);
    include(entry.value);
  }
  return extent;
}

// Builds the tree from the parser's events, since yaml-cpp's own tree hides repeated keys and lets aliases loop.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, const std::string& source)
      : text_(text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text),
        source_(std::make_shared<const std::string>(source)),
        root_(Node::null({source_, 1, 1})) {}

  Node take_root() { return std::move(root_); }
  UsageError error(const YAML::Mark& mark, std::string_view message) const {
    return Node::null(position(mark)).error(message);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(started_, true)) throw error(mark, "a second document starts here, and only one is allowed");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The parser marks an omitted value with the next token, which may be lines away; its key is a better place.
    const bool follows_key = !open_.empty() && open_.back().is_map && open_.back().children.size() % 2 == 1;
    const Position place = follows_key ? open_.back().children.back().position() : position(mark);
    add(follows_key && !spells_null(mark) ? Node::blank(place) : Node::null(place), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) throw error(mark, "this alias is inside the value that it names");
    const Extent extent = extent_of(found->second);
    check_depth(mark, extent.depth);
    count_copy(position(mark), extent);
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag != "tag:yaml.org,2002:str") refuse_tag(mark, tag);
    // YAML takes such a key and its value for one text.
    if (tag == "?" && text.find(":\u00a0") != std::string::npos)
      throw error(mark, fmt::format("line {} has a no-break space; use a plain one", mark.line + 1));
    add(Node::scalar(text, tag != "?", position(mark)), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(mark, tag, anchor, false);
  }
  void OnSequenceEnd() override {
    Collection list = close();
    add(Node::list(std::move(list.children), std::move(list.position)), list.anchor);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(mark, tag, anchor, true);
  }
  void OnMapEnd() override {
    Collection map = close();
    std::vector<Entry> entries;
    std::map<std::string, int> first_lines;
    for (std::size_t i = 0; i + 1 < map.children.size(); i += 2) {
      Node& key = map.children[i];
      if (!key.is_scalar()) throw key.error("expected a word as the key, not " + key.describe());
      const auto [first, is_new] = first_lines.emplace(key.as_string(), key.position().line);
      if (!is_new)
        throw key.error(fmt::format("the key {} is repeated; it is first on line {}", key.describe(), first->second));
      entries.push_back({std::move(key), std::move(map.children[i + 1])});
    }
    add(Node::map(std::move(entries), std::move(map.position)), map.anchor);
  }

 private:
  struct Collection {
    Position position;
    YAML::anchor_t anchor;
    bool is_map;
    /// Keys and values in turn, for a map.
    std::vector<Node> children{};
  };

  Position position(const YAML::Mark& mark) const { return {source_, mark.line + 1, mark.column + 1}; }

  // The parser reports `key:` and `key: null` alike. Its marks count UTF-8 bytes, so wider text is given the benefit.
  bool spells_null(const YAML::Mark& mark) const {
    if (is_wide_) return true;
    const std::string_view rest = text_.substr(std::min<std::size_t>(mark.pos, text_.size()));
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n,]}"));
    return word == "null" || word == "Null" || word == "NULL" || word == "~" || word.starts_with('&');
  }

  void refuse_tag(const YAML::Mark& mark, const std::string& tag) const {
    if (tag.size() > 1) throw error(mark, fmt::format("the tag '{}' is not supported", printable(tag)));
  }

  void check_depth(const YAML::Mark& mark, std::size_t more) const {
    if (open_.size() + more > max_depth)
      throw error(mark, fmt::format("values are nested more than {} deep", max_depth));
  }

  void count_copy(const Position& where, const Extent& extent) {
    copied_ += extent.size;
    if (copied_ <= max_copied) return;
    throw Node::null(where).error(fmt::format("anchors and aliases copy more than {} values and letters", max_copied));
  }

  void open(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor, bool is_map) {
    refuse_tag(mark, tag);
    check_depth(mark, 1);
    open_.push_back({position(mark), anchor, is_map});
  }

  Collection close() {
    Collection innermost = std::move(open_.back());
    open_.pop_back();
    return innermost;
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count_copy(node.position(), extent_of(node));
      anchored_[anchor] = node;
    }
    if (open_.empty()) root_ = std::move(node);
    else open_.back().children.push_back(std::move(node));
  }

  std::string_view text_;
  bool is_wide_ = text_.find('\0') != std::string_view::npos;
  std::shared_ptr<const std::string> source_;
  Node root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Node> anchored_;
  std::size_t copied_ = 0;
  bool started_ = false;
};

// yaml-cpp takes no lone CR for the end of a line. It also overlooks an unclosed quote if the text ends in white space,
// which a last, empty comment prevents. Text with NULs is UTF-16 or UTF-32, and is left to it.
std::string prepare_for_parser(std::string text) {
  if (text.find('\0') != std::string::npos) return text;
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text + (text.ends_with('\n') ? "#" : "\n#");
}

// The parser's own words say little about the commonest slips, two of which cannot be seen.
std::string explain(const YAML::Exception& problem, const std::string& text) {
  if (problem.msg == YAML::ErrorMsg::EOF_IN_SCALAR) return "a quote is never closed";
  std::istringstream lines(text);
  std::string line;
  for (int number = 1; number <= problem.mark.line + 1 && std::getline(lines, line); ++number) {
    if (number < problem.mark.line) continue;
    if (line.starts_with("```")) return fmt::format("remove the Markdown fence on line {}", number);
    if (line.find('\t') < line.find_first_not_of(" \t"))
      return fmt::format("line {} is indented with a tab; use spaces", number);
    if (line.find("\u00a0") != std::string::npos)
      return fmt::format("line {} has a no-break space; use a plain one", number);
    if (line.find_first_of("{[") < line.find("${") && line.find("${") != std::string::npos)
      return fmt::format("on line {}, a ${{param}} inside {{ }} or [ ] needs quotes: \"${{param}}\"", number);
  }
  return "bad YAML: " + printable(problem.msg);
}

}  // namespace

Node parse(std::string_view text, const std::string& source) {
  if (text.size() > max_bytes) throw UsageError(fmt::format("{}: the text is longer than {} bytes", source, max_bytes));
  const std::string prepared = prepare_for_parser(std::string(text));
  std::istringstream stream(prepared);
  TreeBuilder builder(prepared, source);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& problem) {
    throw builder.error(problem.mark, explain(problem, prepared));
  }
  return builder.take_root();
}

Node parse_file(const std::string& path) {
  try {
    return parse(files::read_file(path, max_bytes).text(), path);
  } catch (const files::FileError& problem) {
    throw UsageError(problem.what());
  }
}

}  // namespace tflpipe::yaml
