// The engine as another program uses it: with passes of its own, a pipeline as text, and cancellation.

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <tflpipe/format.h>
#include <tflpipe/pipeline.h>
#include <tflpipe/plugin.h>
#include <tflpipe/samples.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

namespace tflpipe {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

// x, negated 200 times.
Bytes negations() {
  std::string text = "%t0 = input f32[8]\n";
  for (int index = 0; index < 200; ++index)
    text += "%t" + std::to_string(index + 1) + " = neg %t" + std::to_string(index) + "\n";
  return write_tflite(parse_text(text + "%y = abs %t200\noutput %y"));
}

Outcome drop_double_negation(Op outer, Rewriter& rewriter) {
  const Op inner = outer.input(0).producer();
  return inner.is(OpCode::Neg) ? rewriter.replace(outer, inner.input(0)) : no_match();
}

Pass rewriting(std::function<Outcome(Op, Rewriter&)> rewrite) {
  return {.name = "mine", .summary = "", .rewrites = {{"rule", "", {OpCode::Neg}, std::move(rewrite)}}};
}

Pass running(std::function<void(PassContext&)> run) { return {.name = "mine", .summary = "", .run = std::move(run)}; }

PipelineSettings with(const Pass& pass) {
  return {.register_passes = [pass](Registry& registry) { registry.add(pass); }};
}

class Embedding : public testing::Test {
 protected:
  Embedding() { fs::create_directories(folder); }
  ~Embedding() override { fs::remove_all(folder); }

  void expect_cancelled(const Pipeline& pipeline, const Bytes& model = negations()) const {
    const RunResult result = pipeline.run(model, options);
    EXPECT_TRUE(result.cancelled);
    EXPECT_EQ(result.exit_status, 1);
    EXPECT_EQ(result.report["status"].as_string(), "cancelled");
    EXPECT_EQ(result.report["error"].as_string(), "the run was cancelled");
    EXPECT_TRUE(result.model.empty() && result.products.empty());
  }
  void expect_cancelled(const Pass& pass) const { expect_cancelled(Pipeline::of_passes({"mine"}, with(pass))); }

  const std::string folder = testing::TempDir() + "tflpipe-embedding-" + std::to_string(::getpid());
  std::atomic<bool> stop = false;
  RunOptions options{.jobs = 2, .should_cancel = [this] { return stop.load(); }};
};

TEST_F(Embedding, AProgramsOwnPassRunsBesideShippedOnesAndIsVerified) {
  const Pipeline pipeline = Pipeline::from_text("steps: [mine, strip]", with(rewriting(drop_double_negation)));
  const RunResult result = pipeline.run(negations(), options);
  EXPECT_FALSE(result.cancelled);
  EXPECT_EQ(result.report["verification"]["status"].as_string(), "passed");
  EXPECT_EQ(read_tflite(result.model).main().op_count(), 1);
  EXPECT_THAT(pipeline.available_passes(), testing::IsSupersetOf({"mine", "strip"}));

  const Pass wrong = rewriting([](Op op, Rewriter& rewriter) { return rewriter.replace(op, op.input(0)); });
  const Bytes negation = write_tflite(parse_text("%x = input f32[8]\n%n = neg %x\n%y = tanh %n\noutput %y"));
  EXPECT_EQ(Pipeline::of_passes({"mine"}, with(wrong)).run(negation).exit_status, 4);
}

TEST_F(Embedding, APassBelongsToItsPipelineAndCannotTakeAShippedName) {
  Pass pass = rewriting(drop_double_negation);
  Pipeline::of_passes({"mine"}, with(pass));
  EXPECT_THROW(Pipeline::of_passes({"mine"}), UsageError);
  pass.name = "strip";
  EXPECT_THAT([&] { Pipeline::of_passes({"strip"}, with(pass)); },
              ThrowsMessage<UsageError>(HasSubstr("and this program")));
}

TEST_F(Embedding, TextIsReadAsIfItStoodInTheNamedFile) {
  std::ofstream(folder + "/inner.yaml") << "steps: [strip]";
  const std::string name = folder + "/outer.yaml";
  const std::vector<std::string> files = Pipeline::from_text("steps: [include: inner.yaml]", {}, name).files();
  EXPECT_THAT(files, testing::Contains(folder + "/inner.yaml"));
  EXPECT_THAT(files, testing::Contains(testing::EndsWith(".so")));
  EXPECT_THAT(files, testing::Not(testing::Contains(name)));
  EXPECT_THAT([] { Pipeline::from_text("steps:\n  - strp"); },
              ThrowsMessage<UsageError>(HasSubstr("pipeline:2:5: there is no pass 'strp'")));
}

TEST_F(Embedding, CancellingStopsRewritesAtOnceAndLeavesThePipelineUsable) {
  int offers = 0;
  const Pipeline pipeline = Pipeline::of_passes({"mine"}, with(rewriting([&](Op op, Rewriter& rewriter) {
                                                  stop = ++offers == 10;
                                                  return drop_double_negation(op, rewriter);
                                                })));
  expect_cancelled(pipeline);
  EXPECT_EQ(offers, 10);
  stop = false;
  EXPECT_EQ(pipeline.run(negations(), options).exit_status, 0);
}

TEST_F(Embedding, CancellingStopsAnEvaluationOnAWorkerThread) {
  std::atomic<int> tensors_seen = 0;
  expect_cancelled(running([&](PassContext& context) {
    parallel_for(2, 2, [&](std::size_t, int worker) {
      while (worker == 0 && !stop) std::this_thread::yield();
      if (worker == 0) return;
      const auto observe = [&](Tensor, const Array&) { stop = ++tensors_seen >= 10; };
      const std::vector inputs{Array::zeros(DType::Float32, {8})};
      Evaluator(context.model()).run(context.model().main(), inputs, {.observe = observe});
    });
  }));
  EXPECT_EQ(tensors_seen, 10);
}

TEST_F(Embedding, CancellingStopsVerification) {
  options.on_change = [&](int, std::string_view, const Model&) { stop = true; };
  const RunResult result =
      Pipeline::of_passes({"mine"}, with(rewriting(drop_double_negation))).run(negations(), options);
  EXPECT_TRUE(result.cancelled);
  EXPECT_EQ(result.report["verification"]["status"].as_string(), "skipped");
  EXPECT_EQ(result.report["verification"]["tensors_compared"].as_int(), 0);
}

TEST_F(Embedding, CancellingStopsCalibration) {
  const std::vector<NamedArray> samples{{"t0", Array::zeros(DType::Float32, {500, 8})}};
  std::ofstream(folder + "/samples.npz") << write_npz(samples).text();
  std::atomic<int> samples_done = 0;
  options.on_progress = [&](std::string_view activity, std::size_t, std::size_t) {
    if (activity == "calibrating" && ++samples_done == 10) stop = true;
  };
  options.jobs = 1;
  expect_cancelled(Pipeline::load("int8", {.set = {"calibration=" + folder + "/samples.npz"}}),
                   write_tflite(parse_text("%t0 = input f32[8]\n%y = tanh %t0\noutput %y")));
  EXPECT_EQ(samples_done, 10);
}

TEST_F(Embedding, APassCannotSwallowACancellation) {
  expect_cancelled(running([&](PassContext& context) {
    try {
      stop = true;
      context.progress("working", 0, 1);
    } catch (...) {
      stop = false;
    }
  }));
}

TEST_F(Embedding, CancellingEndsTheProcessThatAsksLiteRt) {
  const std::string python = folder + "/python";
  std::ofstream(python) << "#!/bin/sh\necho $$ >\"$0.new\" && mv \"$0.new\" \"$0.pid\"\nexec sleep 600\n";
  ::chmod(python.c_str(), 0700);
  ::setenv("TFLPIPE_PYTHON", python.c_str(), 1);
  options.verify = Verify::LiteRt;
  options.should_cancel = [&] { return fs::exists(python + ".pid"); };
  expect_cancelled(Pipeline::load("copy"));
  ::unsetenv("TFLPIPE_PYTHON");
  pid_t child = 0;
  ASSERT_TRUE(std::ifstream(python + ".pid") >> child);
  EXPECT_NE(::kill(child, 0), 0);
}

}  // namespace
}  // namespace tflpipe
