#include "tflpipe/plugin.h"

#include <algorithm>

#include "convert/conversions.h"
#include "convert/float32.h"
#include "convert/fuse.h"
#include "convert/uint8.h"
#include "integer/lowering.h"
#include "quantize.h"
#include "verify/metrics/tasks/task.h"

namespace tflpipe::quantizer {
namespace {

using Words = std::vector<std::string>;
using Reals = std::vector<double>;
using Real = std::optional<double>;

struct QuantizeOptions {
  /// In the order of `Mode`.
  Option<std::string> mode = Option<std::string>("mode", "What to convert the model to", "int8")
                                 .with_words({"int8", "int16x8", "dynamic-range", "weight-only", "float16", "float32"});
  Option<std::optional<Path>> calibration{
      "calibration",
      "Typical inputs: a file or folder of arrays, pictures, sound, CSV or raw samples; int8 and int16x8 need them"};
  Option<Reals> mean{
      "mean",
      "The data becomes (x - mean) / std; one value, or one a channel; by default as the model's metadata says"};
  Option<Reals> deviation{"std", "See mean"};
  Option<Words> prepare{"prepare",
                        "What else the app does to its data, such as [letterbox, bgr]; see the manual's page on data"};
  Option<Words> state{"state", "Outputs that the app copies to inputs at each call, as OUTPUT=INPUT; or none"};
  Option<std::string> io =
      Option<std::string>("io", "The type of the inputs and outputs, for int8 and int16x8", "float32")
          .with_words({"float32", "int8", "uint8", "int16"});
  Option<Mapping<std::string>> io_of =
      Option<Mapping<std::string>>("io_of",
                                   "Other types for some inputs and outputs, by name, such as {scores: float32}")
          .with_words(io.words);
  Option<bool> strict{"strict", "Fail rather than leave an operator in float for want of a kernel", false};
  Option<Words> include{"include", "Quantise only these operators: types, or shell patterns for the names of results"};
  Option<Words> exclude{"exclude", "Leave these operators in float"};
  Option<std::optional<bool>> per_axis_dense{
      "per_axis_dense", "A scale for each row of FULLY_CONNECTED; by default only where no runtime can misread it"};
  Option<std::string> weights =
      Option<std::string>("weights", "The type of the weights, for weight-only", "int8").with_words({"int8", "int4"});
  Option<std::int64_t> block_size =
      Option<std::int64_t>(
          "block_size",
          "For int4, a scale for each block of this many weights of FULLY_CONNECTED: a multiple of 32, or 0 for none",
          0)
          .within(0, 65536);
  Option<std::optional<std::int64_t>> min_elements =
      Option<std::optional<std::int64_t>>(
          "min_elements", "Without integer activations, smaller weights stay as they are; 1024, or 64 for float16")
          .within(1);
  Option<bool> equalize{"equalize", "Even out channels across layers, where that lowers the error", true};
  Option<bool> correct_bias{"correct_bias",
                            "Take the mean error of the weights off the biases, where that lowers the error", true};
  Option<bool> fit_ranges{"fit_ranges", "Fit int8 ranges to the spread of the values, rather than to their extremes",
                          true};
  Option<bool> learn_rounding{"learn_rounding", "Round weights so that their errors cancel on the calibration data",
                              true};
  Option<bool> drop_outliers{"drop_outliers", "Leave out the few calibration samples that are far louder than the rest",
                             true};
  Option<Real> min_sqnr_db{
      "min_sqnr_db",
      "An accuracy floor, in place of the default one: the least signal-to-noise ratio of any output or part of one"};
  Option<Real> min_agreement =
      Option<Real>("min_agreement", "A floor: the least share of samples with the float model's top class")
          .within(0, 1);
  Option<Real> min_accuracy =
      Option<Real>("min_accuracy", "A floor: the least top-1 accuracy on the calibration file's labels").within(0, 1);
  Option<Words> task{
      "task", "What the app makes of the outputs, such as [boxes, layout=yolox]; see the manual's page on accuracy"};
  Option<Real> min_score{"min_score", "A floor: the least score of the task, as a share, or in decibels for audio"};
  Option<bool> mixed{
      "mixed", "Widen the layers that would cost the model its task; false for one type alone, as NPUs need", true};
  /// In the order of `Fallback`.
  Option<std::string> fallback = Option<std::string>("fallback", "What a layer is widened to", "float32")
                                     .with_words({"float32", "int16", "int16-or-float32"});
  Option<std::optional<ByteSize>> size{"size", "The most that the file may take; each layer gets 4, 8 or 16 bits"};
  Option<bool> layers{"layers", "With calibration data, report each layer's error and sensitivity", true};
  Option<bool> op_pairs{"op_pairs",
                        "Also write each quantised operator as two one-operator models, float and quantised", false};

  std::vector<OptionSpec> all() const {
    return {mode,          calibration,  mean,         deviation,  prepare,        state,         io,
            io_of,         strict,       include,      exclude,    per_axis_dense, weights,       block_size,
            min_elements,  equalize,     correct_bias, fit_ranges, learn_rounding, drop_outliers, min_sqnr_db,
            min_agreement, min_accuracy, task,         min_score,  mixed,          fallback,      size,
            layers,        op_pairs};
  }

  Settings read(const PassContext& context) const {
    const auto chosen = static_cast<Mode>(std::ranges::find(mode.words, context.get(mode)) - mode.words.begin());
    std::map<TensorId, DType> types;
    for (const auto& [name, type] : context.get(io_of))
      types[find_tensor(ports_of(context.model()), name, "input or output")] = parse_dtype(type).value();
    const std::optional<Path> data = context.get(calibration);
    return {.mode = chosen,
            .calibration = data ? std::optional(data->path) : std::nullopt,
            .scaling = {context.get(mean), context.get(deviation), context.get(prepare)},
            .state = context.get(state),
            .io = *parse_dtype(context.get(io)),
            .io_of = types,
            .strict = context.get(strict),
            .include = context.get(include),
            .exclude = context.get(exclude),
            .per_axis_dense = context.get(per_axis_dense),
            .weight_type = chosen == Mode::Float16 ? DType::Float16 : *parse_dtype(context.get(weights)),
            .block_size = context.get(block_size),
            .min_elements = context.get(min_elements).value_or(chosen == Mode::Float16 ? 64 : 1024),
            .equalize = context.get(equalize),
            .correct_bias = context.get(correct_bias),
            .fit_ranges = context.get(fit_ranges),
            .learn_rounding = context.get(learn_rounding),
            .drop_outliers = context.get(drop_outliers),
            .task = context.get(task),
            .floor = {context.get(min_sqnr_db), context.get(min_agreement), context.get(min_accuracy),
                      context.get(min_score)},
            .mixed = context.get(mixed) && !context.get(strict),
            .fallback = static_cast<Fallback>(std::ranges::find(fallback.words, context.get(fallback)) -
                                              fallback.words.begin()),
            .size = context.get(size),
            .layers = context.get(layers),
            .op_pairs = context.get(op_pairs)};
  }
};

void check_combination(const Settings& settings) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw UsageError(message);
  };
  require(settings.calibration || !settings.has_integer_activations(),
          "int8 and int16x8 need calibration: typical inputs as a file or folder of arrays, pictures, sound, CSV or "
          "raw samples");
  metrics::check_task(settings.task, settings.floor.score);
  require(settings.calibration || (!settings.floor.names_classes() && !settings.floor.score &&
                                   settings.floor.sqnr_db <= metrics::default_floor_db),
          "an accuracy floor needs calibration data to be measured on");
  require((settings.io == DType::Float32 && settings.io_of.empty()) || settings.has_integer_activations(),
          "io can only be float32 in this mode");
  require(settings.weight_type != DType::Int4 || settings.mode == Mode::WeightOnly,
          "int4 weights need the mode weight-only");
  require(!settings.size || settings.mode == Mode::Int8 || settings.mode == Mode::DynamicRange ||
              settings.mode == Mode::WeightOnly,
          "size needs the mode int8, dynamic-range or weight-only");
  require(!settings.size || settings.weight_type == DType::Int8,
          "size picks the weights' types itself, so leave out weights");
  require(settings.block_size == 0 || settings.weight_type == DType::Int4, "block_size needs weights: int4");
  require(settings.block_size % 32 == 0, "block_size must be a multiple of 32");
  require(settings.mode != Mode::Float32 ||
              (settings.include.empty() && settings.exclude.empty() && !settings.floor.is_set()),
          "float32 converts the whole model, so it takes no include, exclude or floor");
}

Pass quantize_pass() {
  const QuantizeOptions options;
  // Listed for their names alone: `run` applies each at its own moment.
  std::vector<Rewrite> rewrites = lowerings(DType::Int8);
  for (Rewrite& rewrite : rewrites) rewrite.apply = nullptr;
  return {.name = "quantize",
          .summary = "Converts a model to int8, 16x8, smaller weights or half floats, or back to float32",
          .fidelity = Fidelity::Lossy,
          .options = options.all(),
          .rewrites = rewrites,
          .run = [options](PassContext& context) {
            const Settings settings = options.read(context);
            check_combination(settings);
            // Words that do not suit the model are refused before the long work.
            if (!settings.task.empty()) metrics::read_task(context.model().main(), settings.task);
            if (settings.mode == Mode::Float32) convert_to_float32(context);
            else quantize_model(context, settings);
          }};
}

Pass uint8_pass() {
  const auto io = Option<std::string>("io", "The new type of the uint8 inputs and outputs", "int8")
                      .with_words({"int8", "uint8", "float32", "int16"});
  return {.name = "uint8-to-int8",
          .summary = "Converts an old uint8 model to int8, which TFLite Micro needs",
          .fidelity = Fidelity::Lossy,
          .options = {io},
          .run = [io](PassContext& context) { convert_uint8_to_int8(context, *parse_dtype(context.get(io))); }};
}

}  // namespace
}  // namespace tflpipe::quantizer

TFLPIPE_PLUGIN(registry) {
  using namespace tflpipe::quantizer;
  registry.add(quantize_pass());
  registry.add(uint8_pass());
  registry.add({.name = "fuse-quantized",
                .summary = "Turns DEQUANTIZE, a float operator and QUANTIZE into the integer operator",
                .fidelity = tflpipe::Fidelity::Close,
                .rewrites = {fuse_quantized_operator(), merge_conversions()}});
}
