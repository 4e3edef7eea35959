#pragma once

#include <array>
#include <memory>
#include <vector>

namespace tflpipe::detail {

/// Rows that never move, since handles give out references that must outlive later additions. A std::deque would do,
/// but it allocates rows of this size one or two at a time, which scatters a large graph over the heap.
template <class Row>
class Table {
 public:
  Table() = default;
  Table(const Table& other) : size_(other.size_) {
    for (const auto& block : other.blocks_) blocks_.push_back(std::make_unique<Block>(*block));
  }
  Table& operator=(const Table&) = delete;
  ~Table() = default;

  std::size_t size() const { return size_; }
  Row& operator[](std::size_t index) { return (*blocks_[index / block_rows])[index % block_rows]; }
  const Row& operator[](std::size_t index) const { return (*blocks_[index / block_rows])[index % block_rows]; }
  Row& emplace_back() {
    if (size_ % block_rows == 0) blocks_.push_back(std::make_unique<Block>());
    return (*this)[size_++];
  }

  template <class Owner>
  struct Cursor {
    Owner* table;
    std::size_t index;

    auto& operator*() const { return (*table)[index]; }
    void operator++() { ++index; }
    bool operator==(const Cursor&) const = default;
  };
  Cursor<Table> begin() { return {this, 0}; }
  Cursor<Table> end() { return {this, size_}; }
  Cursor<const Table> begin() const { return {this, 0}; }
  Cursor<const Table> end() const { return {this, size_}; }

 private:
  static constexpr std::size_t block_rows = 16;
  using Block = std::array<Row, block_rows>;

  std::vector<std::unique_ptr<Block>> blocks_;
  std::size_t size_ = 0;
};

}  // namespace tflpipe::detail
