#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>

#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/format.h"
#include "tflpipe/kernel.h"
#include "tflpipe/samples.h"

namespace tflpipe {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Array floats(const std::vector<float>& values) {
  return Array::from_floats(DType::Float32, {std::ssize(values)}, values);
}

Array scalar(DType dtype, std::int64_t value) { return Array::from_ints(dtype, {}, std::array{value}); }

std::vector<Array> run(const Model& model, const std::vector<Array>& inputs, const RunHooks& hooks = {}) {
  return Evaluator(model).run(model.main(), inputs, hooks);
}

std::vector<Array> seeded_inputs(const Model& model, std::uint64_t seed = 1) {
  std::vector<Array> inputs;
  for (const Tensor input : model.main().inputs()) inputs.push_back(seeded_value(input, input.shape(), seed));
  return inputs;
}

constexpr auto doubling_loop = R"(
  %n = input i32[]
  %x = input f32[1]
  %m, %y = while %n, %x {cond_subgraph_index=1, body_subgraph_index=2} : i32[], f32[1]
  output %y
  graph 1 "condition"
  %n = input i32[]
  %x = input f32[1]
  %more = not_equal %n, 0 : bool[]
  output %more
  graph 2 "body"
  %n = input i32[]
  %x = input f32[1]
  %m = sub %n, 1
  %y = add %x, %x
  output %m, %y
)";

constexpr auto running_sum = R"(
  %x = input f32[1]
  call_once {init_subgraph_index=1}
  %v = var_handle {shared_name="sum"} : resource[]
  %old = read_variable %v : f32[1]
  %new = add %old, %x
  assign_variable %v, %new
  output %new
  graph 1 "init"
  %v = var_handle {shared_name="sum"} : resource[]
  assign_variable %v, [10.0]
)";

constexpr auto unknown_operator = R"(
  %x = input f32[1]
  %y = custom "Unknown" %x : f32[1]
  %z = neg %y
  output %z
)";

TEST(Evaluator, LoopsUntilTheConditionFails) {
  EXPECT_THAT(run(parse_text(doubling_loop), {scalar(DType::Int32, 5), floats({3})})[0].to_floats(), ElementsAre(96));
}

TEST(Evaluator, StopsAnEndlessLoop) {
  EXPECT_THAT([] { run(parse_text(doubling_loop), {scalar(DType::Int32, -1), floats({0})}); },
              ThrowsMessage<ModelError>(HasSubstr("limit of 100000 loop iterations")));
}

TEST(Evaluator, TakesOneBranch) {
  const Model model = parse_text(R"(
    %c = input bool[]
    %x = input f32[1]
    %y = if %c, %x {then_subgraph_index=1, else_subgraph_index=2} : f32[1]
    output %y
    graph 1 "then"
    %x = input f32[1]
    %y = square %x
    output %y
    graph 2 "else"
    %x = input f32[1]
    output %x
  )");
  EXPECT_THAT(run(model, {scalar(DType::Bool, 1), floats({3})})[0].to_floats(), ElementsAre(9));
  EXPECT_THAT(run(model, {scalar(DType::Bool, 0), floats({3})})[0].to_floats(), ElementsAre(3));
  EXPECT_FALSE(is_stateful(model));
}

TEST(Evaluator, StopsEndlessRecursion) {
  Model model;
  const Graph inner = model.add_graph();
  for (const Graph graph : {model.main(), inner}) {
    graph.add_op(OpCode::StablehloComposite, {}, {}, Attributes().set(attr::decomposition_subgraph, inner.id()));
  }
  EXPECT_THAT([&] { run(model, {}); }, ThrowsMessage<ModelError>(HasSubstr("nest deeper")));
}

TEST(Evaluator, RefusesAHugeTensor) {
  const Model model = parse_text("%x = input f32[1,1,1,1]\n%y = resize_bilinear %x, [40000,40000]\noutput %y");
  EXPECT_THAT([&] { run(model, seeded_inputs(model)); }, ThrowsMessage<ModelError>(HasSubstr("limit of 2.00 GiB")));
}

TEST(Evaluator, KeepsStateUntilResetAndNotInAFork) {
  const Model model = parse_text(running_sum);
  const auto add_one = [&](Evaluator& evaluator) {
    return evaluator.run(model.main(), std::array{floats({1})})[0].to_floats()[0];
  };
  Evaluator evaluator(model);
  EXPECT_TRUE(is_stateful(model));
  EXPECT_EQ(add_one(evaluator), 11);
  EXPECT_EQ(add_one(evaluator), 12);
  Evaluator fork = evaluator.fork();
  EXPECT_EQ(add_one(fork), 11);
  EXPECT_EQ(add_one(evaluator), 13);
  evaluator.reset();
  EXPECT_EQ(add_one(evaluator), 11);
}

TEST(Evaluator, LooksKeysUpInATable) {
  const Model model = parse_text(R"(
    %keys = input i64[3]
    %table = hashtable {table_id=4} : resource[1]
    hashtable_import %table, i64[2](7,9), f32[2](0.5,1.5)
    %found = hashtable_find %table, %keys, [-1.0] : f32[3]
    %size = hashtable_size %table : i64[1]
    output %found, %size
  )");
  const auto results = run(model, {Array::from_ints(DType::Int64, {3}, std::vector<std::int64_t>{9, 8, 7})});
  EXPECT_THAT(results[0].to_floats(), ElementsAre(1.5, -1, 0.5));
  EXPECT_THAT(results[1].to_ints(), ElementsAre(2));
}

TEST(Evaluator, NamesAnOperatorWithNoKernel) {
  EXPECT_THAT([] { run(parse_text(unknown_operator), {floats({1})}); },
              ThrowsMessage<NoKernelError>(HasSubstr("Unknown 'y'")));
}

TEST(Evaluator, ShowsEachValueAndTakesSubstitutes) {
  std::vector<std::pair<std::string, float>> seen;
  const RunHooks hooks{
      [&](Tensor tensor, const Array& value) { seen.emplace_back(tensor.name(), value.to_floats()[0]); },
      [](Op, const std::string&) { return std::vector{floats({7})}; }};
  run(parse_text(unknown_operator), {floats({1})}, hooks);
  EXPECT_THAT(seen, ElementsAre(std::pair("x", 1), std::pair("y", 7), std::pair("z", -7)));
}

TEST(Evaluator, FreesAValueAfterItsLastReader) {
  Model model = parse_text(unknown_operator);
  std::weak_ptr<float> memory;
  const auto kernel = [&](std::span<const Array>, std::span<Array> outputs) {
    const auto value = std::make_shared<float>(2.0F);
    memory = value;
    outputs[0] = Array(DType::Float32, {1}, Bytes(value, std::as_bytes(std::span(value.get(), 1))));
  };
  model.define_operator("Unknown",
                        {[](const ShapeQuery&) { return std::nullopt; }, [&](Op) { return Kernel(kernel); }});
  const Tensor last = model.main().add_tensor({DType::Float32, {1}});
  model.main().add_op(OpCode::Abs, model.main().outputs(), std::array{last});
  model.main().replace_output(0, last);

  std::vector<bool> alive;
  run(model, {floats({1})}, {[&](Tensor, const Array&) { alive.push_back(!memory.expired()); }});
  EXPECT_THAT(alive, ElementsAre(false, true, true, false));
}

TEST(Evaluator, FollowsTheShapeOfEachCall) {
  const Model model = parse_text("%x = input f32[?]\n%y = fully_connected %x, f32[1,2](1,10), _\noutput %y");
  Evaluator evaluator(model);
  EXPECT_THAT(evaluator.run(model.main(), std::array{floats({1, 2})})[0].to_floats(), ElementsAre(21));
  EXPECT_THAT(evaluator.run(model.main(), std::array{floats({1, 2, 3, 4})})[0].to_floats(), ElementsAre(21, 43));
  EXPECT_THAT([&] { evaluator.run(model.main(), std::array{floats({1, 2, 3})}); },
              ThrowsMessage<ModelError>(HasSubstr("cannot be cut into rows of 2")));
}

TEST(Evaluator, RepacksWeightsThatChange) {
  const Model model = parse_text(R"(
    %x = input f32[2,1]
    %h = const f16[1,1](2)
    %w = dequantize %h : f32[1,1]
    %y = fully_connected %x, %w, _
    output %y
  )");
  const Op dense = model.main().outputs()[0].producer();
  const Array x = floats({1, 2}).reshaped({2, 1});
  Evaluator evaluator(model);
  EXPECT_THAT(evaluator.run(model.main(), std::array{x})[0].to_floats(), ElementsAre(2, 4));
  EXPECT_THAT(evaluator.run(dense, std::array{x, floats({5}).reshaped({1, 1})})[0].to_floats(), ElementsAre(5, 10));
}

TEST(Evaluator, AppliesBlockScales) {
  const Model model =
      parse_text("%x = input f32[1,4]\n%w = const i4[1,4](1,2,3,-4)\n%y = fully_connected %x, %w, _\noutput %y");
  const Tensor scales = model.main().add_constant(Array::from_floats(DType::Float16, {1, 2}, std::array{0.5F, 2.0F}));
  model.main().outputs()[0].producer().input(1).set_block_quantization(BlockQuantization{scales, {}, 2});
  // The range of this input makes its int8 steps whole numbers, so 1.4 is rounded to 1.
  EXPECT_THAT(run(model, {floats({255, 1.4F, 10, 3}).reshaped({1, 4})})[0].to_floats(),
              ElementsAre((0.5 * (255 + 2)) + (2 * (30 - 12))));
}

TEST(Evaluator, GivesTheSameBitsOnAnyThreadAndForAnyPartOfAnImage) {
  const Model model = parse_text(R"(
    %x = input f32[1,20,19,5]
    %w = const f32[21,3,3,5]
    %k = const f32[1,3,3,21]
    %a = conv_2d %x, %w, _ {padding=VALID}
    %y = depthwise_conv_2d %a, %k, _ {padding=VALID}
    output %y
  )");
  const std::vector<Array> inputs = seeded_inputs(model);
  const Array whole = run(model, inputs)[0];
  const Evaluator shared(model);
  parallel_for(15, 4, [&](std::size_t index, int) {
    const auto x = static_cast<std::int64_t>(index);
    const Array strip = inputs[0].gathered(2, std::array{x, x + 1, x + 2, x + 3, x + 4});
    EXPECT_TRUE(shared.fork().run(model.main(), std::array{strip})[0] == whole.gathered(2, std::array{x}));
  });
}

TEST(Evaluator, RefusesOperandsThatDoNotFit) {
  for (const std::string line : {
           "conv_2d %x, f32[2,1,1,3](1), _",
           "conv_2d %x, f32[2,1,1,4](1), [1.0,2.0,3.0]",
           "conv_2d %x, f32[2,1,1,4](1), _ {stride_w=0}",
           "conv_2d %x, _, _",
           "depthwise_conv_2d %x, f32[1,1,1,6](1), _",
           "transpose_conv [1,4,4,3], f32[2,1,1,4](1), %x",
           "max_pool_2d %x",
           "batch_matmul %x, f32[3,2](1)",
           "resize_bilinear %x, [0,2]",
           "unidirectional_sequence_lstm %x",
           "svdf %x",
       }) {
    const Model model = parse_text("%x = input f32[1,4,4,4]\n%y = " + line + " : f32[1]\noutput %y");
    EXPECT_THAT([&] { run(model, seeded_inputs(model)); }, ThrowsMessage<ModelError>(HasSubstr("'y'"))) << line;
  }
}

TEST(Evaluator, CallsAFormThatNoRuntimeHasAFaultOfTheModel) {
  for (const std::string line : {
           "fully_connected %x, f16[2,4](1), _ : f32[1,2]",
           "fully_connected %q, f32[2,4](1), _ : i8[1,2]<1.0,0>",
           "fully_connected %q, i8[2,4]<1.0,0>(1), i64[2](1) : i8[1,2]<1.0,0>",
           "softmax %q : f32[1,4]",
           "softmax %q : i8[1,4]<0.5,0>",
       }) {
    const Model model = parse_text("%x = input f32[1,4]\n%q = input i8[1,4]<0.5,0>\n%y = " + line + "\noutput %y");
    EXPECT_THAT([&] { run(model, seeded_inputs(model)); },
                testing::AllOf(testing::Throws<ModelError>(), testing::Not(testing::Throws<NoKernelError>())))
        << line;
  }
}

TEST(ParallelFor, VisitsEachIndexOnce) {
  std::vector<std::atomic<int>> visits(100);
  parallel_for(visits.size(), 3, [&](std::size_t index, int worker) { visits[index] += worker < 3 ? 1 : 2; });
  for (const auto& count : visits) EXPECT_EQ(count, 1);
}

TEST(ParallelFor, ThrowsTheFailureOfTheLowestIndex) {
  const auto fail_from_seven = [](std::size_t index, int) {
    if (index >= 7) throw Error(std::to_string(index));
  };
  EXPECT_THAT([&] { parallel_for(100, 4, fail_from_seven); }, ThrowsMessage<Error>("7"));
}

}  // namespace
}  // namespace tflpipe
