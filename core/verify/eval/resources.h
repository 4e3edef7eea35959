#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "tflpipe/graph.h"

namespace tflpipe::eval {

/// What a model keeps from one call to the next: variable tensors, resource variables and hash tables.
class Resources {
 public:
  /// The value of a variable tensor, which starts as the runtimes reset it.
  Array& variable(Tensor tensor);

  /// Whether `run` is what gives the operator its meaning.
  static bool runs(OpCode code);
  std::vector<Array> run(Op op, std::span<const Array> inputs);

 private:
  struct Table {
    Array values;
    std::unordered_map<std::string, std::int64_t> row_of_key;
  };

  std::int32_t id_of_variable(Op var_handle);
  Array read_variable(const Array& handle) const;
  void import_table(const Array& handle, const Array& keys, const Array& values);
  const Table& table(const Array& handle) const;
  Array look_up(const Array& handle, const Array& keys, const Array& fallback) const;

  std::map<std::pair<int, int>, Array> variable_tensors_;
  std::unordered_map<std::int32_t, std::string> variable_names_;
  std::unordered_map<std::int32_t, Array> variables_;
  std::unordered_map<std::int32_t, Table> tables_;
};

}  // namespace tflpipe::eval
