// A layer norm subtracts each row's mean. Where the rows are sums of layers' results and constants, as in the residual
// stream of a transformer, centring those weights and constants makes every such mean zero.
//
// The layers *after* the norm could ignore the mean just as well on paper. But a flat row would then reach them scaled
// by 1 / sqrt(epsilon), and their rounding errors with it.

#include <algorithm>
#include <unordered_set>

#include "match/weighted_op.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

/// Enough for a hundred blocks. It bounds the work for each MEAN of a stream that cannot be centred.
constexpr std::size_t most_stream_tensors = 1024;

bool is_row_mean(Op op) {
  return op.is(OpCode::Mean) && op.get(attr::keep_dims) && is_float32(op.output()) && is_ranked(op) &&
         named_axes(op) == Ints{op.input(0).shape().rank() - 1};
}

// x - mean(x), or its square.
bool is_deviation(Op op) {
  if (!is_plain(op, OpCode::Sub) && !op.is(OpCode::SquaredDifference)) return false;
  const Op mean = op.input(1).producer();
  return is_row_mean(mean) && mean.input(0) == op.input(0);
}

// Given rows of mean zero, it gives rows of mean zero.
bool keeps_centered(Op op) {
  if (!is_pure(op) || !is_ranked(op) || op.output_count() != 1 || !op.input(0)) return false;
  if (is_plain(op, OpCode::Concatenation)) return axis_of(op) != op.output().shape().rank() - 1;
  return (has_property(op, Property::AddsOperands) && is_plain(op, op.code())) || keeps_channels(op);
}

/// Tensors that can all lose their rows' means, since nothing that reads them would notice.
class Stream {
 public:
  static std::optional<Stream> around(Tensor x, const Allowance& allowance) {
    Stream stream;
    stream.include(x);
    for (std::size_t next = 0; next < stream.tensors_.size(); ++next) {
      const Tensor tensor = stream.tensors_[next];
      if (next + tensor.use_count() > most_stream_tensors) return std::nullopt;
      if (!stream.follow_producer(tensor, allowance) || !stream.follow_readers(tensor, allowance)) return std::nullopt;
    }
    return stream;
  }

  void center(const Editor& editor) const;

 private:
  /// A constant operand, and its axis that runs over the channels.
  struct Term {
    Op op;
    int input;
    int axis;
  };

  void include(Tensor tensor) {
    if (seen_.insert(tensor).second) tensors_.push_back(tensor);
  }
  bool follow_producer(Tensor tensor, const Allowance& allowance);
  bool follow_readers(Tensor tensor, const Allowance& allowance);

  std::vector<Tensor> tensors_;
  std::unordered_set<Tensor> seen_;
  std::vector<Term> terms_;
  std::vector<Op> means_;
};

bool Stream::follow_producer(Tensor tensor, const Allowance& allowance) {
  const Op op = tensor.producer();
  if (const auto layer = WeightedOp::of(op)) {
    if (!is_plain(op, op.code()) || !layer->is_dense() || layer->obstacle_to_scaling(allowance)) return false;
    terms_.push_back({op, layer->layout().weights, layer->layout().output_channel_axis});
    if (layer->bias()) terms_.push_back({op, layer->layout().bias, 0});
    return !layer->bias() || layer->bias().is_constant();
  }
  if (!keeps_centered(op)) return false;
  for (const int index : data_inputs(op)) {
    const Tensor input = op.input(index);
    const Shape& shape = input.shape();
    if (!is_float32(input) || shape.rank() == 0 || shape.dim(-1) != tensor.shape().dim(-1)) return false;
    if (!input.is_constant()) include(input);
    else if (!stored_constant(input) || allowance.bytes_to_copy(input) > allowance.max_growth()) return false;
    else terms_.push_back({op, index, shape.rank() - 1});
  }
  return true;
}

bool Stream::follow_readers(Tensor tensor, const Allowance& allowance) {
  const auto has_only_readers = [](Tensor read) { return std::ssize(read.uses()) == read.use_count(); };
  for (const auto& [op, index] : tensor.uses()) {
    if (is_row_mean(op)) {
      if (!has_only_readers(op.output()) || !allowance.may_round(op)) return false;
      if (!std::ranges::all_of(op.output().uses(), is_deviation, &Use::op)) return false;
      means_.push_back(op);
    } else if (!is_deviation(op)) {
      if (!keeps_centered(op)) return false;
      include(op.output());
    }
  }
  return has_only_readers(tensor);
}

Array centered(Array array, int axis) {
  const auto values = array.mutable_view<float>();
  const std::size_t count = array.shape()[axis];
  const std::size_t run = volume(array.shape(), axis + 1, array.shape().rank());
  std::vector<double> means;
  for (std::size_t start = 0; start < values.size(); start += count * run) {
    means.assign(run, 0);
    const auto each = [&](auto visit) {
      for (std::size_t row = start; row < start + (count * run); row += run) {
        for (std::size_t i = 0; i < run; ++i) visit(values[row + i], means[i]);
      }
    };
    each([](float value, double& mean) { mean += value; });
    for (double& mean : means) mean /= static_cast<double>(count);
    each([](float& value, double mean) { value = static_cast<float>(value - mean); });
  }
  return array;
}

void Stream::center(const Editor& editor) const {
  for (const auto& [op, input, axis] : terms_)
    op.set_input(input, editor.constant(centered(op.input(input).value(), axis)));
  std::ranges::for_each(tensors_, renew);
  for (const Op mean : means_) {
    for (const Use& use : renew(mean.output()).uses()) {
      // Unlike SQUARE, a MUL can be quantised.
      const Tensor x = use.op.input(0);
      editor.replace(use.op, use.op.is(OpCode::Sub) ? x : Builder(use.op).op(OpCode::Mul, {x, x}));
    }
  }
}

Outcome fold_centering(Op mean, Editor& editor) {
  if (!is_row_mean(mean) || std::ranges::none_of(mean.output().uses(), is_deviation, &Use::op)) return no_match();
  const auto stream = Stream::around(mean.input(0), editor.allowance());
  if (!stream) return decline("the rows are not sums of dense layers and constants that only layer norms read");
  stream->center(editor);
  return changed();
}

}  // namespace

Rules centering_rules() {
  return {
      {"fold-centering",
       "Folds a layer norm's subtraction of the mean into the layers that make its input",
       {OpCode::Mean},
       fold_centering,
       Rounds | Late},
  };
}

}  // namespace tflpipe::optimize
