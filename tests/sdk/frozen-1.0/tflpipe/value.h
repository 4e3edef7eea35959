#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tflpipe/export.h"

namespace tflpipe {

/// A JSON-like value: an operator's option, a pass's option, or a part of the report. Copies are cheap.
class TFLPIPE_API Value {
 public:
  enum class Kind : std::uint8_t { Null, Bool, Int, Real, String, List, Map };
  using List = std::vector<Value>;
  /// Keeps its keys in the order of insertion.
  using Map = std::vector<std::pair<std::string, Value>>;

  Value() = default;
  Value(bool value) : kind_(Kind::Bool), integer_(value ? 1 : 0) {}
  template <std::integral T>
  Value(T value) : kind_(Kind::Int), integer_(static_cast<std::int64_t>(value)) {}
  Value(double value) : kind_(Kind::Real), real_(value) {}
  Value(std::string value);
  Value(std::string_view value);
  Value(const char* value);
  Value(List items);
  Value(Map entries);
  template <class T>
  Value(const std::vector<T>& items) : Value(List(items.begin(), items.end())) {}

  Kind kind() const { return kind_; }                   ///< Which `as_` function applies.
  bool is_null() const { return kind_ == Kind::Null; }  ///< As for a missing entry.

  /// Each throws if the value is of another kind, except that an Int is also a Real.
  bool as_bool() const;
  std::int64_t as_int() const;
  double as_real() const;
  const std::string& as_string() const;
  const List& as_list() const;
  const Map& as_map() const;

  /// The entry of a map, or null if there is none.
  const Value& operator[](std::string_view key) const;
  /// Adds or replaces an entry. A null value becomes a map first.
  void set(std::string_view key, Value value);

  bool operator==(const Value& other) const;

 private:
  Kind kind_ = Kind::Null;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::shared_ptr<const void> shared_;
};

/// JSON text, on one line unless `indent` is given. Invalid UTF-8 is replaced; infinities and NaN become null.
TFLPIPE_API std::string to_json(const Value& value, int indent = -1);
/// Throws UsageError for text that is not JSON.
TFLPIPE_API Value parse_json(std::string_view text);

}  // namespace tflpipe
