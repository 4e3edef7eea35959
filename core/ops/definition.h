#pragma once

// All that is known of a built-in operator. The files of tensor/definitions and network/definitions state it, and
// tflpipe/facts.h and axis_map.h answer from it. docs/adding-an-operator.md walks through one.

#include <cmath>
#include <functional>
#include <limits>
#include <string_view>

#include "tflpipe/facts.h"
#include "tflpipe/kernel.h"

namespace tflpipe {

/// A set of small numbers, or of an enum's values.
template <class T>
struct SmallSet {
  constexpr SmallSet(std::initializer_list<T> members = {}) {
    for (const T member : members) insert(member);
  }
  constexpr void insert(T member) { bits |= 1U << static_cast<int>(member); }
  constexpr bool contains(T member) const {
    return static_cast<unsigned>(member) < 32 && ((bits >> static_cast<int>(member)) & 1) != 0;
  }
  friend constexpr SmallSet operator|(SmallSet a, SmallSet b) {
    a.bits |= b.bits;
    return a;
  }

  std::uint32_t bits = 0;
};
using Types = SmallSet<DType>;

/// The traits that only shipped passes ask for.
enum class Property : std::uint8_t {
  /// No real result is below zero.
  NonNegative,
  /// A function of one value that rises strictly, wherever it is defined.
  Increasing,
  /// f(s x) = s f(x) for s > 0, where x is input 0 and s may differ from channel to channel.
  Homogeneous,
  /// The same, where x is both inputs.
  JointlyHomogeneous,
  /// Clamping its data comes to the same as clamping its results. This also holds for all that moves data.
  CommutesWithClamping,
  /// Many inputs give one limit other than zero, exactly.
  Clamps,
  /// Its float result jumps where its input crosses a threshold.
  Discontinuous,
  /// Its input is pictures, as NHWC.
  TakesPictures,
  /// Its result holds the same real values, in another type or at another scale.
  Converts,
  /// It rounds floats to the steps of an integer type.
  Quantizes,
  /// On a constant, it expands weights that are stored small on purpose.
  ExpandsWeights,
  /// Its result depends on the shape of its input, but not on the values.
  ReadsOnlyShape,
  /// Each result element is a weighted mean of elements of its data.
  Averages,
  /// Each result element is a sum of any number of elements of its data, or their mean.
  Accumulates,
  /// Input 1 holds the size of its result. At the size that its data has, it changes nothing.
  Resizes,
  /// It adds or subtracts its two inputs, which its integer kernel first brings to one scale.
  AddsOperands,
  /// Its integer kernel rescales products of its two inputs.
  MultipliesOperands,
  /// A function of the exponentials of `attr::beta` times each row, which keeps the order within the row.
  NormalizesExponentials,
  /// Beside larger values, a very low one counts as minus infinity does.
  IgnoresLowValues,
  /// Its results say which of its inputs' elements have won.
  Chooses,
  /// A function of input 0 that is undefined below zero.
  NeedsPositive,
  /// A layer that carries state from one step of a sequence to the next.
  Recurrent,
  /// LiteRT has a kernel for float data and int8 weights.
  HasHybridKernel,
  /// For variables and hash tables: it gives the handle of one, reads one, or writes one.
  NamesResource,
  ReadsResource,
  WritesResource,
};

/// When an operator gives back its data as it is.
enum class NoOp : std::uint8_t {
  Never,
  /// Input 1 is all zeros, or all ones.
  WithZeros,
  WithOnes,
  /// It has one input of data and one result.
  WithOnePart,
  /// Its window and its strides are 1.
  WithUnitWindow,
  /// No element is negative.
  AboveZero,
};

/// All that it does is clamp its input to this range.
struct ClampRange {
  float low = -INFINITY;
  float high = INFINITY;

  bool operator==(const ClampRange&) const = default;
};

/// For a layer with no `WeightLayout`: an input that always holds weights.
struct WeightsInput {
  int index = 1;
};

/// The input that holds indices, of any integer type that the operator takes.
struct IndexInput {
  int index = 1;
};

/// Gives `resolve_copies`. Of the data and the outputs it reads only the shapes.
struct Copy;
using CopyRule = std::vector<Copy> (*)(Op op, std::span<const Array> inputs, std::span<const Array> outputs);

/// How the evaluator runs an operator. The shape rule also checks the operands, so that a kernel can trust them.
struct Implementation {
  ShapeRule shapes{};
  /// Empty for an operator that the evaluator runs itself, or cannot run.
  std::function<Kernel(Op op)> prepare{};
  /// The kernel's outputs are followed by one entry for each input, where it leaves the new values of its state.
  bool updates_state = false;
  /// For an operator that comes to copies between strided views.
  CopyRule copies = nullptr;
  /// For a function of one value: its form for floats, under the operator's options.
  std::function<std::function<float(float)>(Op op)> real_function{};
};

/// The inputs that carry data, rather than shapes, axes, indices or conditions.
struct Data {
  SmallSet<int> inputs{};
  /// Every input from this one on does too.
  int all_from = std::numeric_limits<int>::max();
};

/// How an operator that takes any order of axes is told what to do along each.
struct Axes {
  enum Form : std::uint8_t {
    /// In no way that `axis_map` can follow.
    Unknown,
    /// It does the same along all.
    Alike,
    /// It works along the last.
    Last,
    /// It works along the one in `attr::axis`.
    InOption,
    /// It works along those that `input` lists.
    InInput,
    /// Input 1 has a pair of margins for each.
    Margins,
    /// Inputs 1 and 2 have a start and a size for each.
    Bounds,
    /// Inputs 1 to 3 have a start, an end and a stride for each, and the masks have a bit.
    StridedBounds,
    /// Input 1 has a count for each.
    Repeats,
  };
  Form form = Unknown;
  int input = 1;
};

/// Its integer kernels.
struct Quantized {
  QuantizationRule rule = QuantizationRule::None;
  /// The types of activations that have one.
  Types types{};
  /// For `FixedOutput` in 8 bits. The zero point is counted from the type's lowest value.
  float output_scale = 0;
  int output_zero_point = 0;
};

/// Inputs beyond these give the same result as the limit, to the precision of 8 bits and of 16.
struct Saturation {
  float low = -INFINITY;
  float high = INFINITY;
  float low_int16 = low;
  float high_int16 = high;
};

/// The most values that its 8-bit and 16-bit kernels can add up without overflow.
struct LongestSum {
  double terms = HUGE_VAL;
  double terms_int16 = HUGE_VAL;
};

/// A test of an operator's types and options; conditions.h has the usual ones.
struct Condition {
  std::function<bool(Op)> holds{};
};

/// A version of the operator, the release of TensorFlow Lite or LiteRT that brought it, and what makes LiteRT's
/// converter ask for it. Of an operator's versions, the last listed whose condition holds is required.
struct Version {
  int number = 1;
  std::string_view release;
  Condition needed{};
};

/// Counts multiply-accumulates; work.h has the rules.
struct SizedOp;
using MacRule = double (*)(const SizedOp&);

struct OpDefinition : Implementation {
  /// `Broadcasts` brings `Elementwise` with it, and `Reduces` its `Data` and `Axes`.
  void add(Trait trait);
  void add(Property property) { properties.insert(property); }
  void add(Data fact) { data = fact; }
  void add(WeightLayout fact) { weights_input = (weights = fact)->weights; }
  void add(WeightsInput fact) { weights_input = fact.index; }
  void add(IndexInput fact) { index_input = fact.index; }
  void add(NoOp fact) { no_op = fact; }
  void add(ClampRange fact) { clamp = fact; }
  void add(Axes fact) { axes = fact; }
  void add(Quantized fact) { quantized = fact; }
  void add(Saturation fact) { saturation = fact; }
  void add(LongestSum fact) { longest_sum = fact; }
  void add(MacRule rule) { macs = rule; }
  void add(const Version& version);

  SmallSet<Trait> traits;
  SmallSet<Property> properties;
  Data data{.all_from = 0};
  std::optional<WeightLayout> weights;
  std::optional<int> weights_input;
  std::optional<int> index_input;
  NoOp no_op = NoOp::Never;
  std::optional<ClampRange> clamp;
  Axes axes;
  Quantized quantized;
  Saturation saturation;
  LongestSum longest_sum;
  MacRule macs = nullptr;
  std::vector<Version> versions;
};

/// What the function `define_NAME` of each file definitions/NAME.cpp calls for each of its operators.
class DefineOp {
 public:
  explicit DefineOp(std::vector<OpDefinition>& by_code) : by_code_(by_code) {}

  /// The facts are whatever `OpDefinition::add` takes.
  template <class... Facts>
  void operator()(OpCode code, const Implementation& implementation, const Facts&... facts) const {
    OpDefinition& definition = start(code, implementation);
    (definition.add(facts), ...);
  }

 private:
  OpDefinition& start(OpCode code, const Implementation& implementation) const;

  std::vector<OpDefinition>& by_code_;
};

/// It states nothing for a custom operator, and for one that no file defines.
const OpDefinition& definition_of(OpCode code);
/// Null unless the operator has a shape rule.
const OpDefinition* find_definition(OpCode code);

/// False for a null handle.
bool has_property(Op op, Property property);
std::vector<OpCode> codes_with(Trait trait);
std::vector<OpCode> codes_where(const std::function<bool(const OpDefinition&)>& holds);

}  // namespace tflpipe
