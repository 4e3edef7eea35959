// What verification makes of an exporter's ProductCheck. The "product" here is the evaluator, with a fault added.

#include <gmock/gmock.h>
#include <tflpipe/format.h>
#include <tflpipe/pipeline.h>
#include <tflpipe/plugin.h>
#include <tflpipe/product_check.h>
#include <tflpipe/samples.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

namespace tflpipe {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* doubling = "%x = input f32[4,8]\n%y = add %x, %x\noutput %y";
constexpr const char* requantising = "%x = input i8[64]<0.5,3>\n%y = quantize %x : i8[64]<1,-5>\noutput %y";

/// The last is a factor that saturates the output, and so hides what comes before it.
constexpr const char* saturating = "%x = input f32[8]\n%a = neg %x\n%b = mul %a, 1e30\n%y = tanh %b\noutput %y";

class ProductChecks : public testing::Test {
 protected:
  RunResult run(const std::string& model, const std::string& pipeline = "steps: [export]") {
    const auto export_it = [&](PassContext& context) {
      ProductCheck check{.product = ".net", .method = "run in a test", .leeway = [&](Tensor) { return leeway; }};
      for (const Op op : context.model().main().ops()) {
        if (gives_inner && !op.output().is_graph_output()) check.inner.push_back(op.output());
      }
      check.run = [&](const Calls& inputs) {
        Evaluator evaluator(context.model());
        Calls results;
        for (const std::vector<Array>& call : inputs) {
          if (forgets_state) evaluator.reset();
          std::vector<Array> inner;
          const auto observe = [&](Tensor tensor, const Array& value) {
            if (std::ranges::count(check.inner, tensor) > 0) inner.push_back(value);
          };
          std::vector<Array>& values = results.emplace_back(evaluator.run(context.model().main(), call, {observe}));
          values.insert(values.end(), inner.begin(), inner.end());
          fault(call, values);
        }
        return results;
      };
      context.check_product(check);
      context.add_product(".net", {});
    };
    const PipelineSettings settings{.register_passes = [&](Registry& registry) {
      registry.add({.name = "export", .summary = "", .run = export_it});
    }};
    return Pipeline::from_text(pipeline, settings).run(write_tflite(parse_text(model)), options);
  }

  std::string failure_of(const std::string& model, const std::string& pipeline = "steps: [export]") {
    const RunResult result = run(model, pipeline);
    EXPECT_EQ(result.exit_status, 4);
    EXPECT_TRUE(result.products.empty());
    EXPECT_EQ(result.report["verification"]["status"], Value("failed"));
    return to_json(result.report["error"]);
  }

  static Value entry_of(const RunResult& result) {
    EXPECT_EQ(result.exit_status, 0) << to_json(result.report["error"]);
    return result.report["verification"]["products"].as_list().at(0);
  }

  RunOptions options;
  Leeway leeway;
  bool gives_inner = false;
  bool forgets_state = false;
  std::function<void(const std::vector<Array>& inputs, std::vector<Array>& results)> fault = [](auto&, auto&) {};
};

TEST_F(ProductChecks, TheReportSaysWhatWasRunAndHow) {
  const RunResult result = run(doubling);
  const Value entry = entry_of(result);
  EXPECT_EQ(entry["product"], Value(".net"));
  EXPECT_EQ(entry["method"], Value("run in a test"));
  EXPECT_EQ(entry["status"], Value("passed"));
  EXPECT_THAT(to_json(entry["inputs"]), AllOf(HasSubstr("noise"), HasSubstr("zeros"), HasSubstr("ends")));
  EXPECT_THAT(to_json(result.report["steps"].as_list()[0]["notes"]), HasSubstr("model.net was run in a test"));
}

TEST_F(ProductChecks, AFailureNamesTheProductTheOutputAndTheInput) {
  fault = [](const auto& inputs, auto& results) {
    if (inputs[0].to_floats()[0] == 0) results[0].template mutable_view<float>()[5] = 1;
  };
  EXPECT_THAT(failure_of(doubling), AllOf(HasSubstr("model.net"), HasSubstr("output 0, tensor 'y'"),
                                          HasSubstr("on zeros"), HasSubstr("element 5")));
  options.verify = Verify::Off;
  EXPECT_EQ(entry_of(run(doubling))["status"], Value("skipped"));
}

TEST_F(ProductChecks, IntegersAgreeBitForBitUnlessTheRuntimeHasLeeway) {
  fault = [](const auto&, auto& results) { results[0].template mutable_view<std::int8_t>()[0] ^= 1; };
  EXPECT_THAT(failure_of(requantising), HasSubstr("off by 1; 0 is allowed"));
  leeway.steps = 1;
  EXPECT_EQ(entry_of(run(requantising))["max_steps"], Value(1.0));
}

TEST_F(ProductChecks, LeewayDoesNotHideAWrongZeroPoint) {
  leeway.steps = 1;
  fault = [](const auto&, auto& results) {
    for (std::int8_t& value : results[0].template mutable_view<std::int8_t>()) ++value;
  };
  EXPECT_THAT(failure_of(requantising), HasSubstr("off by +1.00 steps on average"));
}

TEST_F(ProductChecks, WideLeewayForAFewElementsIsNotForAll) {
  leeway = {.steps = 255, .mean_steps = 255, .usual_steps = 4};
  fault = [](const auto&, auto& results) { results[0].template mutable_view<std::int8_t>()[0] ^= 64; };
  EXPECT_EQ(entry_of(run(requantising))["status"], Value("passed"));
  fault = [](const auto&, auto& results) { std::ranges::reverse(results[0].template mutable_view<std::int8_t>()); };
  EXPECT_THAT(failure_of(requantising), HasSubstr("is usually"));
}

TEST_F(ProductChecks, InnerTensorsShowWhatASaturatedOutputHides) {
  gives_inner = true;
  fault = [](const auto&, auto& results) { results[1].template mutable_view<float>()[0] *= 1.01F; };
  EXPECT_THAT(failure_of(saturating), HasSubstr("the result of NEG 'a'"));
}

TEST_F(ProductChecks, StateIsCarriedThroughTheSeries) {
  const std::string sum =
      "%x = input f32[4]\n%s = variable f32[1,4]\n%r = reshape %x, [1,4]\n"
      "%y = rnn %r, f32[4,4], f32[4,4], f32[4], %s {fused_activation_function=TANH} : f32[1,4]\noutput %y";
  EXPECT_EQ(entry_of(run(sum))["status"], Value("passed"));
  forgets_state = true;
  EXPECT_THAT(failure_of(sum), HasSubstr("on wide seeded noise"));
}

TEST_F(ProductChecks, TheUsersSamplesAreTried) {
  const std::string data = testing::TempDir() + "product-check.npz";
  const NamedArray samples{"x", Array::from_floats(DType::Float32, {4, 8}, std::vector<float>(32, 42))};
  std::ofstream(data, std::ios::binary) << write_npz({&samples, 1}).text();
  fault = [](const auto& inputs, auto& results) {
    if (inputs[0].to_floats()[0] == 42) results[0] = inputs[0];
  };
  EXPECT_THAT(failure_of(doubling, "steps: [export]\nverify: {data: '" + data + "'}"),
              HasSubstr("sample 0 of verify.data"));
  std::remove(data.c_str());
}

TEST_F(ProductChecks, AnInputThatTheModelRefusesIsLeftOut) {
  const Value entry =
      entry_of(run("%x = input i16[4]\n%a = cast %x : i32[4]\n%b = mul %a, %a\n%y = floor_div %a, %b\noutput %y"));
  EXPECT_EQ(entry["status"], Value("passed"));
}

TEST_F(ProductChecks, AProductThatCannotBeRunIsReportedAndFailsOnlyIfAPassIsRequired) {
  fault = [](const auto&, auto&) { throw ProductNotRun("no compiler is at hand"); };
  const RunResult result = run(doubling);
  EXPECT_EQ(entry_of(result)["reason"], Value("no compiler is at hand"));
  EXPECT_THAT(to_json(result.report["warnings"]), HasSubstr("model.net was not checked: no compiler is at hand"));
  EXPECT_THAT(failure_of(doubling, "steps: [export]\nverify: {require: passed}"), HasSubstr("no compiler"));
}

}  // namespace
}  // namespace tflpipe
