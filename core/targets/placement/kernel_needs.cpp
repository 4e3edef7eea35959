#include "targets/placement/kernel_needs.h"

#include <algorithm>
#include <array>

#include "format/custom_options.h"
#include "ops/definition.h"
#include "ops/resolved/recurrent.h"
#include "targets/placement/cmsis_nn.h"
#include "targets/placement/head.h"
#include "targets/placement/operands.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"

namespace tflpipe::placement {
namespace {

using enum OpCode;

struct FixedNeeds {
  OpCode code;
  int options = 0;
  int state = 0;
};

// Each builtin operator of the runtime, with the sizes that its parser and its Init ask for.
// clang-format off
constexpr FixedNeeds fixed_needs[] = {
    {Abs, 0, 28}, {Add, 8, 60}, {AddN}, {ArgMax, 4}, {ArgMin, 4}, {AssignVariable}, {AveragePool2D, 40, 32},
    {BatchMatMul, 3, 32}, {BatchToSpaceNd}, {BroadcastArgs}, {BroadcastTo}, {CallOnce, 4, 8}, {Cast, 8}, {Ceil},
    {Concatenation, 8, 40}, {Conv2D, 28, 72}, {Cos}, {Cumsum, 2}, {DepthToSpace, 4}, {DepthwiseConv2D, 28, 72},
    {Dequantize, 0, 32}, {Div, 4, 28}, {DynamicUpdateSlice}, {Elu, 0, 256}, {EmbeddingLookup}, {Equal, 0, 32}, {Exp},
    {ExpandDims}, {Fill}, {Floor}, {FloorDiv}, {FloorMod}, {FullyConnected, 16, 64}, {Gather, 8}, {GatherNd},
    {Greater, 0, 32}, {GreaterEqual, 0, 32}, {HardSwish, 0, 20}, {If, 8, 8}, {L2Normalization, 4, 4}, {L2Pool2D, 40},
    {LeakyRelu, 4, 24}, {Less, 0, 32}, {LessEqual, 0, 32}, {Log}, {LogSoftmax}, {LogicalAnd}, {LogicalNot},
    {LogicalOr}, {Logistic, 0, 16}, {MaxPool2D, 40, 32}, {Maximum}, {Mean, 1, 44}, {Minimum}, {MirrorPad, 4, 20},
    {Mul, 4, 36}, {Neg}, {NotEqual, 0, 32}, {Pack, 8}, {Pad, 0, 56}, {PadV2, 0, 56}, {Prelu, 0, 28},
    {Quantize, 0, 32}, {ReadVariable}, {ReduceAll, 1, 44}, {ReduceMax, 1, 44}, {ReduceMin, 1, 44}, {Relu, 0, 28},
    {Relu6, 0, 8}, {Reshape, 36}, {ResizeBilinear, 2}, {ResizeNearestNeighbor, 2}, {ReverseV2}, {Round},
    {Rsqrt, 0, 28}, {SelectV2, 0, 1}, {OpCode::Shape, 4}, {Sin}, {Slice}, {Softmax, 4, 80}, {SpaceToBatchNd, 0, 4},
    {SpaceToDepth, 4}, {Split, 4}, {SplitV, 4}, {Sqrt}, {Square}, {SquaredDifference, 0, 112}, {Squeeze, 36},
    {StridedSlice, 24, 84}, {Sub, 8, 52}, {Sum, 1, 44}, {Svdf, 12, 36}, {Tanh, 0, 16}, {Transpose},
    {TransposeConv, 20, 80}, {UnidirectionalSequenceLstm, 16, 688}, {Unpack, 8}, {VarHandle, 16, 4}, {While, 8, 8},
    {ZerosLike},
};
// clang-format on

constexpr auto fixed_needs_by_code = [] {
  std::array<const FixedNeeds*, 256> rows{};
  for (const FixedNeeds& row : fixed_needs) rows[static_cast<std::size_t>(row.code)] = &row;
  return rows;
}();

std::int64_t dimension_list_bytes(Tensor tensor) { return 4 + (4 * rank_of(tensor)); }
bool is_int8_or_int16(Tensor tensor) { return has_type(tensor, DType::Int8) || has_type(tensor, DType::Int16); }

void add_weighted(Op op, KernelNeeds& needs) {
  const Tensor weights = op.input(1);
  std::int64_t channels = extent(weights, weight_layout(op.code())->output_channel_axis);
  if (op.is(FullyConnected) && !(weights && weights.quantization().is_per_axis())) channels = 0;
  if (channels > 0) needs.tables = {4 * channels, 4 * channels};
  if (has_type(weights, DType::Int4)) needs.scratch.push_back(elements(weights));
}

void add_transposed_convolution(Op op, KernelNeeds& needs) {
  add_weighted(op, needs);
  if (has_type(op.input(2), DType::Int8)) needs.scratch = {4 * elements(op.output())};
  if (has_type(op.input(2), DType::Int16)) needs.scratch = {8 * elements(op.output())};
  if (has_type(op.input(3), DType::Int16)) needs.scratch.push_back(8 * elements(op.input(3)));
}

void add_matrix_product(Op op, KernelNeeds& needs) {
  if (is_int8_or_int16(op.input(0))) needs.tables.push_back(28);
  // An operand that is not stored the way the kernel reads it gets a transposed copy, for good.
  const auto add_copy = [&](Tensor operand) {
    needs.tables.insert(needs.tables.end(), {24, dimension_list_bytes(operand), runtime_bytes(operand)});
  };
  if (op.get(attr::adj_x)) add_copy(op.input(0));
  if (!op.get(attr::adj_y)) add_copy(op.input(1));
  needs.tables.push_back(dimension_list_bytes(op.output()));
}

void add_reduction(Op op, KernelNeeds& needs) {
  if (has_property(op, Property::Accumulates) && is_int8_or_int16(op.input(0)))
    needs.scratch = {4 * elements(op.output())};
  needs.scratch.insert(needs.scratch.end(), {4 * rank_of(op.input(0)), 4 * elements(op.input(1))});
}

void add_svdf(Op op, KernelNeeds& needs) {
  needs.scratch = {product({4, extent(op.input(0), 0), extent(op.input(1), 0)})};
  if (has_type(op.input(0), DType::Int8)) needs.scratch.push_back(4 * elements(op.output()));
}

void add_detection(Op op, KernelNeeds& needs) {
  const Value options = read_flexbuffer(op.custom_options());
  const auto option = [&](std::string_view name) {
    return options.kind() == Value::Kind::Map && options[name].kind() == Value::Kind::Int ? options[name].as_int() : 0;
  };
  const std::int64_t boxes = extent(op.input(0), 1);
  const std::int64_t detections = option("max_detections");
  const std::int64_t per_detection = product({4, boxes, detections});
  needs.state = 104;
  needs.scratch = {boxes,
                   16 * boxes,
                   product({4, extent(op.input(1), 1), extent(op.input(1), 2)}),
                   4 * boxes,
                   4 * boxes,
                   per_detection,
                   per_detection,
                   4 * boxes,
                   per_detection,
                   product({4, boxes, std::max(option("num_classes"), detections)}),
                   product({4, boxes, std::min(boxes, detections)})};
}

KernelNeeds custom_needs(Op op) {
  KernelNeeds needs{.is_known = true};
  if (op.custom_name() == custom_ops::Detection::name) add_detection(op, needs);
  else if (op.custom_name() == "CIRCULAR_BUFFER") needs.state = 8;
  else needs.is_known = false;
  return needs;
}

void add_variable_needs(Op op, KernelNeeds& needs) {
  const Tensor input = op.input(0);
  switch (op.code()) {
    case Conv2D:
    case DepthwiseConv2D:
    case FullyConnected: add_weighted(op, needs); break;
    case TransposeConv: add_transposed_convolution(op, needs); break;
    case BatchMatMul: add_matrix_product(op, needs); break;
    case Mean:
    case ReduceAll:
    case ReduceMax:
    case ReduceMin:
    case Sum: add_reduction(op, needs); break;
    case Svdf: add_svdf(op, needs); break;
    case UnidirectionalSequenceLstm:
      needs.scratch.assign(4, runtime_bytes(op.input(LstmInputs(op).cell_state())));
      break;
    case MirrorPad: needs.scratch.assign(2, 4 * rank_of(input)); break;
    case AddN: needs.scratch = {8 * op.input_count()}; [[fallthrough]];
    case Cumsum:
    case LogSoftmax:
      if (has_type(input, DType::Int8)) needs.tables = {40};
      break;
    case Softmax:
      if (has_type(input, DType::Int16)) needs.tables = {1026, 1026};
      break;
    case EmbeddingLookup: needs.tables = {16, dimension_list_bytes(op.output())}; break;
    case DepthToSpace:
    case Gather:
    case GatherNd:
    case L2Pool2D:
    case SpaceToDepth: needs.tables = {dimension_list_bytes(op.output())}; break;
    default: break;
  }
}

std::int64_t aligned_sum(const std::vector<std::int64_t>& sizes) {
  std::int64_t sum = 0;
  for (const std::int64_t size : sizes) sum += round_up(size, arena_alignment);
  return sum;
}

KernelNeeds greatest_needs(Op op, const KernelNeeds& reference) {
  KernelNeeds most = reference;
  for (const bool helium : {false, true}) {
    KernelNeeds needs = reference;
    adjust_for_cmsis_nn(op, helium, needs);
    most.state = std::max(most.state, needs.state);
    if (aligned_sum(needs.tables) > aligned_sum(most.tables)) most.tables = std::move(needs.tables);
    if (aligned_sum(needs.scratch) > aligned_sum(most.scratch)) most.scratch = std::move(needs.scratch);
  }
  return most;
}

}  // namespace

std::span<const Kernels> libraries_in(Kernels kernels) {
  static constexpr std::array libraries{Kernels::Reference, Kernels::CmsisNn, Kernels::CmsisNnHelium};
  return kernels == Kernels::All ? libraries : std::span(libraries).subspan(static_cast<int>(kernels), 1);
}

KernelNeeds kernel_needs(Op op, Kernels kernels) {
  if (op.is(Custom)) return custom_needs(op);
  const auto code = static_cast<std::size_t>(op.code());
  const FixedNeeds* row = code < fixed_needs_by_code.size() ? fixed_needs_by_code[code] : nullptr;
  if (row == nullptr) return {};

  KernelNeeds needs{.options = row->options, .state = row->state, .is_known = true};
  add_variable_needs(op, needs);
  if (kernels == Kernels::All) return greatest_needs(op, needs);
  if (kernels != Kernels::Reference) adjust_for_cmsis_nn(op, kernels == Kernels::CmsisNnHelium, needs);
  return needs;
}

std::int64_t runtime_bytes(Tensor tensor) {
  if (has_type(tensor, DType::Resource)) return 4 * elements(tensor);
  return tensor ? elements(tensor) * ((bit_width(tensor.dtype()) + 7) / 8) : 0;
}

}  // namespace tflpipe::placement
