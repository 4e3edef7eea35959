#include "records.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <queue>

namespace tflpipe::mace {
namespace {

class Layout {
 public:
  std::string write(const Value& root) && {
    record(root);
    for (; !pending_.empty(); pending_.pop()) contents(pending_.front());
    return std::move(bytes_);
  }

 private:
  /// A list or string whose place is not known yet.
  struct Pending {
    const Value* value;
    std::size_t record_start;
    std::size_t offset_field;
  };

  void put(std::size_t position, std::size_t word) {
    const auto narrowed = static_cast<std::uint32_t>(word);
    std::memcpy(&bytes_[position], &narrowed, sizeof narrowed);
  }
  void append(std::size_t word) {
    bytes_.append(4, '\0');
    put(bytes_.size() - 4, word);
  }

  /// A string's count is its bytes with the NUL, in whole words.
  static std::size_t count_of(const Value& value) {
    if (value.kind() == Value::Kind::List) return value.as_list().size();
    return value.as_string().empty() ? 0 : (value.as_string().size() + 4) / 4 * 4;
  }

  void record(const Value& value) {
    const std::size_t start = bytes_.size();
    if (value.kind() != Value::Kind::Map) return field(value, start);
    for (const auto& entry : value.as_map()) field(entry.second, start);
  }

  void field(const Value& value, std::size_t record_start) {
    if (value.kind() == Value::Kind::Int) return append(value.as_int());
    if (value.kind() == Value::Kind::Real)
      return append(std::bit_cast<std::uint32_t>(static_cast<float>(value.as_real())));
    append(count_of(value));
    if (count_of(value) > 0) pending_.push({&value, record_start, bytes_.size()});
    append(bytes_.size() - record_start);
  }

  void contents(Pending pending) {
    const Value& value = *pending.value;
    put(pending.offset_field, bytes_.size() - pending.record_start);
    if (value.kind() == Value::Kind::List) {
      for (const Value& element : value.as_list()) record(element);
    } else {
      bytes_ += value.as_string();
      bytes_.append(count_of(value) - value.as_string().size(), '\0');
    }
  }

  std::string bytes_;
  std::queue<Pending> pending_;
};

}  // namespace

std::string lay_out(const Value& root) { return Layout().write(root); }

}  // namespace tflpipe::mace
