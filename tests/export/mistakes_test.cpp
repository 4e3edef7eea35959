// Small mistakes that a printer could make, each of which the check of its file must find.

#include <gmock/gmock.h>
#include <tflpipe/format.h>
#include <tflpipe/plugin.h>
#include <tflpipe/product_check.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "mace/engine.h"
#include "pipeline/resolve.h"
#include "pipeline/step_state.h"
#include "tinymaix/runtime.h"

namespace tflpipe {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Each ends in a softmax that saturates, so that its output alone would show little.
constexpr const char* float_network = R"(
%x = input f32[1,8,8,4]
%w = const f32[4,3,3,4]
%p = pad %x, [[0,0],[2,0],[1,1],[0,0]]
%c = conv_2d %p, %w, f32[4](0.5) {padding=VALID, fused_activation_function=RELU}
%a = sub %c, %x
%m = max_pool_2d %a {filter_height=2, filter_width=2, stride_h=5, stride_w=6, padding=VALID}
%g = mean %m, [1,2]
%f = fully_connected %g, f32[4,4](1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7), _
%y = softmax %f {beta=1000}
output %y)";

constexpr const char* int8_network = R"(
%x = input i8[1,8,8,4]<0.05,7>
%w = const i8[4,3,3,4]<0.002,0>
%p = pad %x, [[0,0],[2,0],[1,1],[0,0]]
%c = conv_2d %p, %w, i32[4]<0.0001,0>(900) {padding=VALID, fused_activation_function=RELU} : i8[1,8,8,4]<0.02,-9>
%a = sub %c, %x : i8[1,8,8,4]<0.08,3>
%m = max_pool_2d %a {filter_height=2, filter_width=2, stride_h=5, stride_w=6, padding=VALID}
%r = reshape %m, [1,16]
%y = softmax %r {beta=1000}
output %y)";

constexpr const char* joining_network = R"(
%x = input f32[1,4,4,4]
%c = conv_2d %x, f32[4,1,1,4](0.3), _ {fused_activation_function=RELU6}
%a = average_pool_2d %c {filter_height=3, filter_width=3}
%s = sum %a, [1]
%l = leaky_relu %s {alpha=0.2}
%e = sub %l, 3.0
%k = leaky_relu %e {alpha=0.3}
%y = softmax %k {beta=1000}
output %y)";

/// The printer is given the network with `wrong` in the place of `right`.
struct Mistake {
  const char* name;
  std::vector<const char*> passes;
  const char* network;
  std::string right;
  std::string wrong;
};

const std::vector<const char*> every_exporter{"export-onnx", "export-tinymaix", "export-mace"};
const std::vector<const char*> with_padding{"export-onnx", "export-tinymaix"};
const std::vector<const char*> with_many_operators{"export-onnx", "export-mace"};

const Mistake mistakes[] = {
    {"swapped pads", with_padding, float_network, "[2,0]", "[0,2]"},
    {"swapped pads in int8", with_padding, int8_network, "[2,0]", "[0,2]"},
    {"wrong stride", every_exporter, float_network, "stride_h=5", "stride_h=6"},
    {"wrong stride in int8", with_padding, int8_network, "stride_h=5", "stride_h=6"},
    {"dropped activation", every_exporter, float_network, "=RELU}", "=NONE}"},
    {"dropped activation in int8", with_padding, int8_network, "=RELU}", "=NONE}"},
    {"transposed weight", every_exporter, float_network, "1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7",
     "1,5,9,4,2,6,1,5,3,7,2,6,4,8,3,7"},
    {"swapped operands", every_exporter, float_network, "%c, %x", "%x, %c"},
    {"wrong bias", every_exporter, float_network, "(0.5)", "(0.6)"},
    {"zero point off by one", with_padding, int8_network, "<0.02,-9>", "<0.02,-8>"},
    {"wrong weight scale", with_padding, int8_network, "<0.002,0>", "<0.0021,0>"},
    {"wrong axis", with_many_operators, joining_network, "%a, [1]", "%a, [2]"},
    {"RELU6 as RELU", with_many_operators, joining_network, "=RELU6", "=RELU"},
    {"wrong kind of pool", with_many_operators, joining_network, "average_pool", "max_pool"},
    {"wrong slope", with_many_operators, joining_network, "alpha=0.3", "alpha=0.31"},
};

/// MACE Micro has no PAD, and needs none in a SAME convolution.
std::string suited_to(std::string_view pass, std::string text) {
  const std::string padded = "%p, %w, f32[4](0.";
  if (const auto place = text.find(padded); pass == "export-mace" && place != std::string::npos) {
    text.replace(place, 2, "%x");
    text.replace(text.find("VALID"), 5, "SAME");
  }
  return text;
}

/// Has a shipped pass export `printed`, and verification compare its file with `meant`.
RunResult export_one_for_another(const std::string& pass, const std::string& printed, const std::string& meant) {
  const auto shipped = resolve_passes({pass}, {});
  const PipelineStep& step = shipped->steps.front();
  const auto run = [&](PassContext& outer) {
    Model model = read_tflite(write_tflite(parse_text(suited_to(pass, printed))));
    detail::StepState state{*step.pass, step.options, outer.run_options(), model, Firings(model, {})};
    state.check_product = [&](const ProductCheck& check, PassContext&) { outer.check_product(check); };
    PassContext inner(state);
    step.pass->run(inner);
  };
  const PipelineSettings settings{
      .register_passes = [&](Registry& registry) { registry.add({.name = "mistaken", .summary = "", .run = run}); }};
  return Pipeline::of_passes({"mistaken"}, settings).run(write_tflite(parse_text(suited_to(pass, meant))));
}

TEST(PrintersMistakes, EachIsFound) {
  for (const Mistake& mistake : mistakes) {
    std::string printed = mistake.network;
    printed.replace(printed.find(mistake.right), mistake.right.size(), mistake.wrong);
    for (const char* pass : mistake.passes) {
      SCOPED_TRACE(std::string(pass) + ": " + mistake.name);
      EXPECT_EQ(to_json(export_one_for_another(pass, mistake.network, mistake.network).report["error"]), "null");
      const RunResult result = export_one_for_another(pass, printed, mistake.network);
      EXPECT_EQ(result.exit_status, 4);
      EXPECT_THAT(to_json(result.report["error"]), HasSubstr("differs from the model"));
    }
  }
}

std::string exported(const char* pass, const std::string& network) {
  const RunResult result = Pipeline::of_passes({pass}).run(write_tflite(parse_text(suited_to(pass, network))));
  return std::string(result.products.at(0).contents.text());
}

std::uint32_t word_at(const std::string& file, std::size_t position) {
  std::uint32_t word = 0;
  std::memcpy(&word, &file.at(position), sizeof word);
  return word;
}

std::string with_word(std::string file, std::size_t position, std::uint32_t word) {
  std::memcpy(&file.at(position), &word, sizeof word);
  return file;
}

TEST(PrintersMistakes, TinyMaixStaysInsideItsBufferAndOffItsOperands) {
  const std::string file = exported("export-tinymaix", float_network);
  const auto run = [](const std::string& bytes) { tinymaix::Runtime(bytes, {}).run(std::vector<float>(256)); };
  run(file);
  constexpr std::size_t buffer_size = 12;
  constexpr std::size_t first_output_offset = 64 + 12;
  EXPECT_THAT([&] { run(with_word(file, buffer_size, word_at(file, buffer_size) - 8)); },
              ThrowsMessage<ModelError>(HasSubstr("outside the buffer")));
  EXPECT_THAT([&] { run(with_word(file, first_output_offset, 8)); },
              ThrowsMessage<ModelError>(HasSubstr("overwritten")));
  EXPECT_THAT([&] { run(file.substr(0, 200)); }, ThrowsMessage<ModelError>(HasSubstr("outside the file")));
}

TEST(PrintersMistakes, MaceMicroStaysInsideItsArenaAndOffItsOperands) {
  const std::string file = exported("export-mace", "%x = input f32[1,8]\n%a = tanh %x\n%y = softmax %a\noutput %y");
  const auto run = [](const std::string& bytes) {
    mace::run_engine(Bytes::copy_of(bytes), {Array::zeros(DType::Float32, {1, 8})});
  };
  run(file);
  constexpr std::size_t arena_size = 32;
  EXPECT_THAT([&] { run(with_word(file, arena_size, word_at(file, arena_size) - 4)); },
              ThrowsMessage<ModelError>(HasSubstr("outside the arena")));
  const auto offset_field = [&](std::size_t position) {
    const std::size_t definition = 48 + word_at(file, 48 + 4) + (76 * position);
    return definition + word_at(file, definition + 72);
  };
  EXPECT_THAT([&] { run(with_word(file, offset_field(1), word_at(file, offset_field(0)))); },
              ThrowsMessage<ModelError>(HasSubstr("overwrites its own input")));
}

TEST(TinyMaixRuntime, ComputesWhatTheRealOneRecorded) {
  const std::string folder = "../shared/tinymaix/";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "the model corpus is not beside the project";
  const auto contents = [&](const std::string& name) {
    return (std::ostringstream() << std::ifstream(folder + name).rdbuf()).str();
  };
  const auto numbers = [&](const std::string& name, DType dtype) {
    const std::string bytes = contents("io/" + name);
    return Array(dtype, {std::ssize(bytes) * 8 / bit_width(dtype)}, Bytes::copy_of(bytes)).to_floats();
  };
  for (const std::string name : {"mnist_dw_f.fp32", "mnist_resnet_q.int8", "mnist_valid_q.int8"}) {
    const auto input = numbers(name + ".in.bin", name.ends_with("int8") ? DType::Int8 : DType::Float32);
    EXPECT_THAT(tinymaix::Runtime(contents(name + ".tmdl"), {}).run(input).back(),
                testing::Pointwise(testing::FloatNear(1e-6F), numbers(name + ".out.bin", DType::Float32)));
  }
}

}  // namespace
}  // namespace tflpipe
