#pragma once

// What an operator becomes: a node, which says what it reads and writes, and prints its C once that has a place.
//
// A tensor is cut into equal rows, and a node works down the rows of its output. So the planner can run a chain of
// nodes row by row, keeping only a few rows of each tensor between them, in a ring.

#include <functional>
#include <string>
#include <vector>

#include "tflpipe/error.h"
#include "tflpipe/graph.h"

namespace tflpipe::c {

class Places;

/// Thrown with the reason why an operator has no C kernel, such as "its weights are not constant".
class Unsupported : public ModelError {
 public:
  using ModelError::ModelError;
  static Unsupported type_of(Tensor tensor) {
    return Unsupported("it has no kernel for " + std::string(to_string(tensor.dtype())));
  }
};

/// For its row `y`, a node reads `extent` rows from `y * stride - pad` on, of a tensor that it cuts into `rows`.
/// By default it reads all of the tensor for each row.
struct Read {
  Tensor tensor;
  std::int64_t rows = 1;
  std::int64_t extent = 1;
  std::int64_t stride = 0;
  std::int64_t pad = 0;

  static Read row_for_row(Tensor tensor, std::int64_t rows) { return {tensor, rows, 1, 1, 0}; }
};

/// What the output may be written over.
enum class Overwrites : std::uint8_t {
  /// Rows of an input that this call and later ones do not read.
  EarlierRows,
  /// Also what it is reading row for row: it goes forward, and reads each element before it writes that far.
  SameRows,
};

struct Node {
  Op op;
  /// Constants need not be listed.
  std::vector<Read> reads{};
  /// With more than one row, there is one of these.
  std::vector<Tensor> writes{};
  std::int64_t rows = 1;
  /// How many rows a call should take, to be quick; a power of two.
  std::int64_t band = 1;
  /// Its rows are those of its input. It gathers them in scratch memory, which lasts, and writes after the last.
  bool accumulates = false;
  Overwrites overwrites = Overwrites::EarlierRows;
  std::int64_t scratch = 0;
  /// How many bytes past a tensor's end it may load, and ignore.
  std::int64_t overread = 0;
  /// Its statements may `return 1`, as for an index out of range.
  bool can_fail = false;
  /// C statements that compute `count` rows from `first` on; those two and `arena` are in scope.
  std::function<std::string(Places& places)> print{};
};

/// The usual cut: an image into its lines, a sequence or an image of one line into its steps, a matrix into its rows.
std::int64_t rows_of(Tensor tensor);

/// Reads all of each input and writes all of each output, in one call.
Node whole_node(Op op, std::function<std::string(Places&)> print);
/// Each row of the output comes from the same row of each input in `by_row`, and from all of any other input.
Node row_node(Op op, std::int64_t rows, const std::vector<Tensor>& by_row, std::function<std::string(Places&)> print);

}  // namespace tflpipe::c
