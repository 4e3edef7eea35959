#pragma once

// What LSTMs, RNNs and SVDFs share.

#include <functional>

#include "converter.h"
#include "term.h"

namespace tflpipe::onnx {

/// One direction of a recurrent operator. Its data and its result are [time, batch, features], or lack the time.
class Recurrence {
 public:
  /// From one step of each sequence and the states, the next states. The first is the step's result too.
  using Step = std::function<Wires(const Wires& now, const Wires& states)>;

  Recurrence(Converter& converter, Op op, bool backwards);

  const Layout& layout() const { return layout_; }
  Term stored_data() const { return {c.net, c.stored(op.input(0), layout_)}; }
  Term real_data() const { return {c.net, c.real(op.input(0), layout_)}; }

  /// The variable at an input, as stored and as [batch, width].
  Term load(int index, std::int64_t width) const;
  void store(int index, Wire stored) const;

  /// Advances `states` along the sequences, and returns the results of all steps.
  Wire run(const Wires& sequences, Wires& states, const Step& step) const;

  /// `rows` as the kernel multiplies them by the float or dynamic-range weights at an input.
  Term seen_by(int weights, Wire rows) const;
  /// The real weights at an input, as [depth, units].
  Wire matrix(int index) const { return c.real(op.input(index), {1, 0}); }
  /// Applies the operator's activation, which may be any.
  Term activated(Term x) const;

  Converter& c;
  const Op op;
  const bool backwards;

 private:
  Layout layout_;
};

/// Each returns the stored or the real result, as its name says.
Wire real_lstm(const Recurrence& recurrence);
Wire stored_integer_lstm(const Recurrence& recurrence);
Wire real_svdf(const Recurrence& recurrence);
Wire stored_integer_svdf(const Recurrence& recurrence);

}  // namespace tflpipe::onnx
