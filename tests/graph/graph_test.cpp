#include <gmock/gmock.h>
#include <tflpipe/builder.h>
#include <tflpipe/error.h>
#include <tflpipe/facts.h>
#include <tflpipe/format.h>

#include <cmath>
#include <map>
#include <random>

namespace tflpipe {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor named(const Model& model, const char* name) { return find_tensor(model.main().tensors(), name, "tensor"); }

std::vector<std::string> order_of(const Model& model) {
  std::vector<std::string> names;
  for (const Op op : model.main().ops()) names.push_back(op.output().name());
  return names;
}

constexpr const char* fork_text = R"(
%x = input f32[4]
%a = neg %x
%b = abs %x
%c = exp %x
%y = add %a, %b
output %y, %c
signature "call" inputs(in=%x) outputs(sum=%y, power=%c)
)";

TEST(Graph, KeepsTheFilesOrderWhereItCan) {
  const Model model = parse_text(fork_text);
  EXPECT_THAT(order_of(model), ElementsAre("a", "b", "c", "y"));
  named(model, "b").producer().set_input(0, named(model, "c"));
  EXPECT_THAT(order_of(model), ElementsAre("a", "c", "b", "y"));
}

TEST(Graph, KeepsTheOrderOfEffectsAlways) {
  const Model model = parse_text(
      "%x = input f32[1]\n%a = neg %x\n%first = custom \"A\" %x : f32[1]\n%second = custom \"B\" %x : f32[1]\noutput "
      "%a");
  named(model, "a").producer().set_input(0, named(model, "second"));
  EXPECT_THAT(order_of(model), ElementsAre("first", "second", "a"));
  EXPECT_EQ(model.main().remove_dead_code(), 0);
  const std::vector<Op> ops = model.main().ops();
  EXPECT_THAT([&] { model.main().set_order(std::vector{ops[1], ops[0], ops[2]}); },
              ThrowsMessage<Error>(HasSubstr("effects")));
}

TEST(Graph, SignaturesFollowTheInterface) {
  const Model model = parse_text(fork_text);
  named(model, "y").replace_uses_with(named(model, "a"));
  model.main().remove_output(1);
  model.main().add_output(named(model, "b"));
  const auto outputs = model.signatures().at(0).outputs;
  ASSERT_EQ(outputs.size(), 2U);
  EXPECT_EQ(outputs[0].name + outputs[0].tensor.name() + outputs[1].name + outputs[1].tensor.name(), "sumabb");
  EXPECT_EQ(model.main().remove_dead_code(), 4);
  model.check();
}

TEST(Graph, ASnapshotSharesWeightsAndNothingElse) {
  const Model model = parse_text("%x = input f32[64]\n%w = const f32[64]\n%y = add %x, %w\noutput %y");
  const Model snapshot = model;  // NOLINT(performance-unnecessary-copy-initialization): the copy is what is tested
  const Tensor weights = named(model, "w");
  EXPECT_EQ(snapshot.counterpart(weights).stored_bytes().data(), weights.stored_bytes().data());
  named(model, "y").producer().set_input(1, named(model, "x"));
  model.main().remove(weights);
  EXPECT_EQ(named(snapshot, "w").use_count(), 1);
  EXPECT_THAT([&] { weights.name(); }, ThrowsMessage<Error>(HasSubstr("stale")));
}

TEST(Graph, NewNamesAreNewEvenAfterARoundTrip) {
  const Model model = parse_text(fork_text);
  const std::string first = Builder(model.main()).op(OpCode::Neg, {named(model, "x")}).name();
  const Model again = read_tflite(write_tflite(model));
  EXPECT_NE(Builder(again.main()).op(OpCode::Neg, {named(again, "x")}).name(), first);
}

TEST(Graph, OnlyAnEditRenewsAVersion) {
  const Model model = parse_text("%x = input f32[4]\n%n = neg %x\n%y = add %x, %x\noutput %y, %n");
  const Op add = named(model, "y").producer();
  add.set_version(2);
  add.set_input(0, named(model, "n"));
  EXPECT_EQ(operator_version(add), 2);
  add.set(attr::activation, Activation::Relu);
  EXPECT_EQ(operator_version(add), 1);
}

TEST(Graph, RemovingASubgraphRenumbersTheRest) {
  Model model = parse_text("call_once {init_subgraph_index=2}\ngraph 1 \"unused\"\ngraph 2 \"init\"\n");
  EXPECT_EQ(model.remove_unused_graphs(), 1);
  const Model written = read_tflite(write_tflite(model));
  EXPECT_EQ(written.main().ops().at(0).subgraph(attr::init_subgraph).name(), "init");
  EXPECT_EQ(written.graphs().size(), 2U);
}

TEST(Graph, UsesMatchInputsAfterAnyEdits) {
  std::mt19937 random(7);
  const Model model = parse_text(fork_text);
  const Graph graph = model.main();
  const auto pick = [&](const auto& items) { return items[random() % items.size()]; };
  std::vector<Tensor> sources;
  sources.reserve(5);
  for (int index = 0; index < 5; ++index) sources.push_back(Builder(graph).scalar(0));
  for (int edit = 0; edit < 1000; ++edit) {
    const Op op = pick(graph.ops());
    switch (random() % 6) {
      case 0: graph.add_op(OpCode::AddN, std::vector{pick(sources), pick(sources)}, {}, {}, op); break;
      case 1: op.append_input(pick(sources)); break;
      case 2: op.set_input(static_cast<int>(random() % 4), random() % 4 == 0 ? Tensor{} : pick(sources)); break;
      case 3: pick(sources).replace_reads_with(pick(sources)); break;
      case 4:
        if (op.input_count() > 0) op.remove_input(static_cast<int>(random() % op.input_count()));
        break;
      default:
        if (op.output_count() == 0) graph.remove(op);
    }
    std::map<int, int> reads;
    for (const Op each : graph.ops()) {
      for (const Tensor input : each.inputs()) ++reads[input.id()];
    }
    for (const Tensor source : sources) {
      ASSERT_EQ(source.use_count(), reads[source.id()]);
      for (const Use& use : source.uses()) ASSERT_EQ(use.op.input(use.index), source);
    }
  }
}

Array counting(DType dtype, const Shape& shape) {
  std::vector<std::int64_t> values(shape.element_count());
  for (std::size_t index = 0; index < values.size(); ++index) values[index] = static_cast<std::int64_t>(index) - 2;
  return Array::from_ints(dtype, shape, values);
}

TEST(Array, RearrangesEveryWidthAlike) {
  for (const DType dtype : {DType::Int4, DType::Int8, DType::Float16, DType::Float32, DType::Int64}) {
    const Array array = counting(dtype, {2, 1, 3});
    EXPECT_THAT(array.transposed({2, 1, 0}).to_ints(), ElementsAre(-2, 1, -1, 2, 0, 3));
    EXPECT_THAT(array.gathered(-1, std::vector<std::int64_t>{2, 0}).to_ints(), ElementsAre(0, -2, 3, 1));
    EXPECT_THAT(Array::concatenated(std::vector{array, counting(dtype, {2, 1, 1})}, 2).to_ints(),
                ElementsAre(-2, -1, 0, -2, 1, 2, 3, -1));
  }
}

TEST(Array, CopiesOnWrite) {
  Array first = Array::zeros(DType::Int32, {2});
  const Array second = first;
  first.mutable_view<std::int32_t>()[0] = 5;
  EXPECT_THAT(second.to_ints(), ElementsAre(0, 0));
  EXPECT_THAT(first.to_ints(), ElementsAre(5, 0));
}

TEST(Array, QuantisesHalvesAwayFromZeroAndSaturates) {
  const Array real = Array::from_floats(DType::Float32, {2, 2}, std::vector{0.25F, -0.25F, 1000.0F, 3.0F});
  const Quantization per_row{{0.5F, 2.0F}, {0, 1}, 0};
  EXPECT_THAT(quantize(real, DType::Int8, per_row).to_ints(), ElementsAre(1, -1, 127, 3));
  EXPECT_THAT(dequantize(quantize(real, DType::Int8, per_row), per_row).to_floats(),
              ElementsAre(0.5F, -0.5F, 252.0F, 4.0F));
}

TEST(Array, QuantisesWhatIsNoOrdinaryNumber) {
  const Array real = Array::from_floats(DType::Float32, {5}, std::vector{NAN, INFINITY, -1e30F, 0.49999997F, -2.5F});
  const Quantization shifted = Quantization::per_tensor(1, 10);
  EXPECT_THAT(quantize(real, DType::UInt8, shifted).to_ints(), ElementsAre(0, 255, 0, 10, 7));
  EXPECT_THAT(quantize(real, DType::Int16, shifted).to_ints(), ElementsAre(0, 32767, -32768, 10, 7));
}

TEST(Shape, PermutationsComposeInTheOrderOfApplying) {
  const Permutation first{1, 2, 0};
  const Permutation second{0, 2, 1};
  const Shape shape{2, Dim(3, true), 5};
  EXPECT_EQ(first.then(second).apply(shape), second.apply(first.apply(shape)));
  EXPECT_TRUE(first.then(first.inverse()).is_identity());
}

TEST(Shape, BroadcastingKeepsADynamicSizeUnlessTheOtherDecides) {
  EXPECT_EQ(to_string(*broadcast({Dim(1, true), Dim(1, true)}, {4})), "[?,4]");
  EXPECT_FALSE(broadcast({3}, {4}));
}

TEST(Text, IsSafeForATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\xc3\xa9\xff\xc2\x9b"), "a\\x1b[2J\xc3\xa9\\xff\\xc2\\x9b");
  EXPECT_EQ(ByteSize::parse("1.5 MiB")->bytes, 1'572'864);
  EXPECT_FALSE(ByteSize::parse("-1"));
}

}  // namespace
}  // namespace tflpipe
