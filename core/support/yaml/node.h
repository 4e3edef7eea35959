#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/error.h"

namespace tflpipe::yaml {

/// Where a node was written. Lines and columns count from 1; line 0 means that only the source is known.
struct Position {
  std::shared_ptr<const std::string> source{};
  int line = 0;
  int column = 0;
};

/// "file:line:column".
std::string to_string(const Position& position);

struct Entry;

/// A YAML value that knows where it was written, so that every complaint about it can point there.
class Node {
 public:
  enum class Kind : std::uint8_t { Null, Scalar, List, Map };

  Node() = default;
  static Node null(Position position);
  /// The null of a key that has nothing after it.
  static Node blank(Position position);
  static Node scalar(std::string text, bool quoted, Position position);
  static Node list(std::vector<Node> items, Position position);
  static Node map(std::vector<Entry> entries, Position position);

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::Null; }
  bool is_scalar() const { return kind_ == Kind::Scalar; }
  bool is_list() const { return kind_ == Kind::List; }
  bool is_map() const { return kind_ == Kind::Map; }
  /// A quoted scalar is text, whatever it looks like.
  bool is_quoted() const { return quoted_; }
  const Position& position() const { return position_; }
  bool is_blank() const { return blank_; }

  /// This node, knowing the word of the command line that it was read from.
  Node typed_as(std::string text) const;
  /// For where text is wanted, not YAML: that word as a scalar, or else this node.
  Node literally() const;

  /// Each throws `error("expected ..., not ...")` for a node of another type. Any scalar is a string, an integer is
  /// also a real, and null is an empty list or map.
  const std::string& as_string() const;
  bool as_bool() const;
  std::int64_t as_int() const;
  double as_real() const;
  const std::vector<Node>& as_list() const;
  const std::vector<Entry>& as_map() const;

  /// What an unquoted scalar means: true, false, yes, no, on or off; 12, 0x1f or 0o17; 1.5, 1e-3 or .inf.
  std::optional<bool> try_bool() const;
  std::optional<std::int64_t> try_int() const;
  std::optional<double> try_real() const;

  /// The value of a map's key, or nullptr if the key is absent.
  const Node* find(std::string_view key) const;
  /// The value of a key that must be there.
  const Node& at(std::string_view key) const;
  /// Throws "`owner` has no key 'x'; did you mean 'y'?" at the first key of a map that is not allowed.
  void check_keys(std::string_view owner, const std::vector<std::string>& allowed) const;

  /// "file:line:column: message", for the caller to throw.
  [[nodiscard]] UsageError error(std::string_view message) const;
  /// For messages: "nothing", "'text'", "a list" or "a map".
  std::string describe() const;
  /// One line of YAML that reads back as an equal node; empty for a blank.
  std::string to_flow() const;

 private:
  Node(Kind kind, Position position);
  bool is_plain() const { return is_scalar() && !quoted_; }
  [[noreturn]] void refuse(std::string_view expected) const;

  Kind kind_ = Kind::Null;
  bool quoted_ = false;
  bool blank_ = false;
  std::shared_ptr<const std::string> typed_;
  Position position_;
  std::string text_;
  std::vector<Node> items_;
  std::vector<Entry> entries_;
};

/// One line of a map. The key is a scalar.
struct Entry {
  Node key;
  Node value;

  const std::string& name() const { return key.as_string(); }
};

}  // namespace tflpipe::yaml
