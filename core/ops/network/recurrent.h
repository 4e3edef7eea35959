#pragma once

// What the recurrent layers share. The sequences of a batch do not affect one another, so each is run by itself.

#include "ops/network/factors.h"
#include "ops/network/operands.h"

namespace tflpipe::network {

/// The order of the rows in [time, batch, size], [batch, time, size], or one step's [batch, size].
struct Sequences {
  Sequences(const Shape& shape, bool time_major);
  std::int64_t row(std::int64_t sequence, std::int64_t step) const {
    return time_major ? (step * count.size) + sequence : (sequence * steps) + step;
  }

  bool time_major;
  Dim count;
  std::int64_t steps;
};

/// One direction of a recurrent layer: where its results go.
struct Direction {
  bool backward = false;
  int output = 0;
  /// Its results are the last part of each row of that output, rather than the first.
  bool comes_second = false;
};

/// The directions of an operator: two if it is bidirectional.
std::vector<Direction> directions_of(Op op);
/// The kernel that runs what `prepare` gives for each direction.
Kernel in_each_direction(Op op, const std::function<Kernel(Direction)>& prepare);
/// The outputs of a layer whose directions give rows of these sizes.
std::vector<Shape> recurrent_shapes(Op op, const Shape& input, std::span<const Dim> sizes);

/// Calls `step(sequence, input_row, output_row)` for each step of each sequence. An output row has `size` elements.
template <class T, class Step>
void for_each_step(const Array& input, bool time_major, Direction direction, std::int64_t size, Outputs outputs,
                   const Step& step) {
  const Sequences sequences(input.shape(), time_major);
  const std::int64_t input_size = input.shape()[-1];
  const std::int64_t output_size = outputs[direction.output].shape()[-1];
  const std::span<const T> source = input.view<T>();
  const std::span<T> target = outputs[direction.output].mutable_view<T>();
  for (std::int64_t sequence = 0; sequence < sequences.count.size; ++sequence) {
    for (std::int64_t i = 0; i < sequences.steps; ++i) {
      const std::int64_t row = sequences.row(sequence, direction.backward ? sequences.steps - 1 - i : i);
      step(sequence, source.subspan(row * input_size, input_size),
           target.subspan((row * output_size) + (direction.comes_second ? output_size - size : 0), size));
    }
  }
}

/// A private copy of a state input, which the evaluator takes as its next value.
template <class T>
std::span<T> next_state(Inputs inputs, Outputs outputs, int index) {
  Array& state = outputs[outputs.size() - inputs.size() + index];
  state = Array(inputs[index].dtype(), inputs[index].shape(), Bytes::copy_of(inputs[index].bytes().span()));
  return state.mutable_view<T>();
}

/// Float or dynamic-range weights [outputs, inputs] that multiply one row at a time.
class RealProjection {
 public:
  RealProjection(Op op, int index);
  void add_product(Inputs inputs, std::span<const float> row, std::span<float> sums) const;

 private:
  int index_;
  Tensor weights_;
  InputRounding rounding_;
  WeightCache<PackedMatrix<float>> cache_;
};

/// The same for symmetric int8 weights. Gives the bare sums.
class IntegerProjection {
 public:
  IntegerProjection(Op op, int index);
  template <class Sum>
  Scratch<Sum> product(Inputs inputs, const std::int16_t* row) const {
    const auto matrix = packed(inputs[index_]);
    Scratch<Sum> sums = scratch<Sum>(matrix->padded_columns());
    multiply({row, 1, matrix->depth()}, *matrix, Rows<Sum>{sums.get(), 1, matrix->padded_columns()});
    return sums;
  }

 private:
  std::shared_ptr<const PackedMatrix<std::int16_t>> packed(const Array& weights) const;

  int index_;
  WeightCache<PackedMatrix<std::int16_t>> cache_;
};

/// A row less its zero point, for `IntegerProjection`.
template <class T>
Scratch<std::int16_t> centered_row(std::span<T> row, std::int64_t zero_point) {
  Scratch<std::int16_t> result = scratch<std::int16_t>(row.size());
  std::ranges::transform(row, result.get(), [=](T x) { return static_cast<std::int16_t>(x - zero_point); });
  result[row.size()] = 0;
  return result;
}

/// Unlike other layers, the recurrent ones honour TANH and SIGN_BIT.
void activate(Activation activation, std::span<float> values);

}  // namespace tflpipe::network
