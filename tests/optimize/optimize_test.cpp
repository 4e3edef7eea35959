// TFLPIPE_RANDOM_GRAPHS=100000 runs that many graphs, from the seed TFLPIPE_FIRST_SEED on.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <random>

#include "random_graph.h"
#include "targets/problems.h"
#include "tflpipe/eval.h"
#include "tflpipe/format.h"
#include "tflpipe/pipeline.h"

namespace tflpipe::testing {
namespace {

std::uint32_t from_environment(const char* name, std::uint32_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : fallback;
}

// A dynamic batch is run at another size than the stored one.
Array random_input(const Shape& shape, std::uint32_t seed) {
  Array input = Array::zeros(DType::Float32, shape.is_static() ? shape : shape.with(0, 3));
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, 2);
  std::ranges::generate(input.mutable_view<float>(), [&] { return normal(random); });
  return input;
}

float largest_magnitude(const Array& array) {
  float largest = 0;
  for (const float value : array.view<float>()) largest = std::max(largest, std::abs(value));
  return largest;
}

// Rounding errors scale with the largest value on the way, which an output may have lost by cancellation.
void expect_same_results(const Model& before, const Model& after, std::uint32_t seed) {
  const std::vector<Array> inputs{random_input(before.main().inputs().front().shape(), seed)};
  float scale = 1;
  const RunHooks hooks{.observe = [&](Tensor, const Array& value) {
    if (value.dtype() == DType::Float32) scale = std::max(scale, largest_magnitude(value));
  }};
  const std::vector<Array> expected = Evaluator(before).run(before.main(), inputs, hooks);
  const std::vector<Array> actual = Evaluator(after).run(after.main(), inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ASSERT_EQ(to_string(actual[i].shape()), to_string(expected[i].shape())) << "output " << i;
    const bool is_exact = expected[i].dtype() != DType::Float32;
    const std::vector<float> wanted = expected[i].to_floats();
    const std::vector<float> got = actual[i].to_floats();
    for (std::size_t j = 0; j < wanted.size(); ++j)
      ASSERT_NEAR(got[j], wanted[j], is_exact ? 0 : 2e-5 * scale) << "output " << i;
  }
}

// Verification compares a tensor with its own largest value, so it also refuses one that is nothing but cancelled
// rounding errors, such as the sum of a centred row.
bool blames_rounding_noise(const RunResult& result, const Model& model, std::uint32_t seed) {
  const std::string error = to_json(result.report["error"]);
  const std::vector<Array> inputs{random_input(model.main().inputs().front().shape(), seed)};
  float scale = 0;
  bool is_noise = false;
  const RunHooks hooks{.observe = [&](Tensor tensor, const Array& value) {
    if (value.dtype() != DType::Float32) return;
    if (error.find(describe(tensor)) != std::string::npos) is_noise = largest_magnitude(value) < 1e-3 * scale;
    scale = std::max(scale, largest_magnitude(value));
  }};
  Evaluator(model).run(model.main(), inputs, hooks);
  return result.exit_status == 4 && is_noise;
}

void expect_same_interface(const Model& before, const Model& after) {
  const auto same = [](Tensor a, Tensor b) { return a.name() == b.name() && a.type() == b.type(); };
  EXPECT_TRUE(std::ranges::equal(before.main().inputs(), after.main().inputs(), same));
  ASSERT_TRUE(std::ranges::equal(before.main().outputs(), after.main().outputs(), same));
}

void expect_as_fit_for(const targets::Target& target, const Model& before, const Model& after) {
  if (!find_problems(before, target).empty()) return;
  for (const targets::Problem& problem : find_problems(after, target)) {
    ADD_FAILURE() << target.name << " no longer takes "
                  << (problem.op ? describe(problem.op) : describe(problem.tensor)) << ": " << problem.reason;
  }
}

TEST(Optimize, KeepsTheMeaningOfRandomGraphs) {
  const Pipeline pipeline = Pipeline::load("optimize");
  const std::uint32_t first = from_environment("TFLPIPE_FIRST_SEED", 0);
  const std::uint32_t count = from_environment("TFLPIPE_RANDOM_GRAPHS", 500);
  std::vector<targets::Target> runtimes;
  for (const char* name : {"tflite-micro", "xnnpack", "xnnpack-2.19", "gpu"})
    runtimes.push_back(targets::load_target(name));
  std::uint32_t shrunk = 0;
  std::uint32_t refused = 0;
  for (std::uint32_t seed = first; seed < first + count; ++seed) {
    Model before = random_model(seed);
    // The pipeline's own verification is on, so a tensor that survives with another value fails here too.
    RunResult once = pipeline.run(write_tflite(before));
    const bool is_verified = once.exit_status == 0 || !blames_rounding_noise(once, before, seed);
    if (!is_verified) {
      once = pipeline.run(write_tflite(before), {.verify = Verify::Off});
      ++refused;
    }
    ASSERT_EQ(once.exit_status, 0) << "seed " << seed << ": " << to_json(once.report["error"]) << '\n'
                                   << to_text(before);
    const Model after = read_tflite(once.model);
    before.main().remove_dead_code();

    expect_same_interface(before, after);
    if (!HasFailure()) expect_same_results(before, after, seed);
    for (const targets::Target& runtime : runtimes) expect_as_fit_for(runtime, before, after);
    EXPECT_LE(after.main().op_count(), before.main().op_count());
    // A verified run leaves out what it cannot check, so the second must be of the same kind.
    const RunResult twice = is_verified ? pipeline.run(once.model) : pipeline.run(once.model, {.verify = Verify::Off});
    EXPECT_TRUE(twice.model == once.model) << "a second run changed it: " << to_json(twice.report["steps"]);
    ASSERT_FALSE(HasFailure()) << "seed " << seed << '\n' << to_text(before) << "became\n" << to_text(after);
    shrunk += after.main().op_count() < before.main().op_count() ? 1 : 0;
  }
  std::cout << count << " graphs, " << shrunk << " shrunk, " << refused << " refused for rounding noise\n";
  EXPECT_GE(shrunk, count / 2) << "the graphs give the rewrites too little to do";
}

Model optimized_with_plan(const std::string& activation, const std::string& custom_name) {
  Model model = parse_text("%x = input f32[8]\n%a = add %x, %x\n%r = " + activation + " %a\n%y = custom \"" +
                           custom_name + "\" %r : f32[8]\noutput %y\n");
  std::vector<ArenaOffset> plan;
  for (const Tensor tensor : model.main().tensors()) plan.push_back({tensor, 32 * tensor.id()});
  model.set_memory_plan(plan);
  return read_tflite(Pipeline::load("optimize").run(write_tflite(model)).model);
}

TEST(Optimize, DropsAMemoryPlanOnlyForAGainThatNoNpuCodeForbids) {
  EXPECT_EQ(optimized_with_plan("relu", "Sinh").main().op_count(), 2);
  EXPECT_EQ(optimized_with_plan("tanh", "Sinh").memory_plan().size(), 4U);
  const Model compiled = optimized_with_plan("relu", "ethos-u");
  EXPECT_EQ(compiled.main().op_count(), 3);
  EXPECT_EQ(compiled.memory_plan().size(), 4U);
}

}  // namespace
}  // namespace tflpipe::testing
