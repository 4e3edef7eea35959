// time_evaluator MODEL SECONDS: prints the shortest CPU time of one call of the model, in microseconds.

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <limits>

#include "operators.h"
#include "tflpipe/eval.h"
#include "tflpipe/format.h"
#include "tflpipe/samples.h"

namespace {

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

int main(int argc, char** argv) {
  using namespace tflpipe;
  if (argc != 3) return 2;
  Model model = load_model(argv[1]);
  model.define_operator("TFLite_Detection_PostProcess", operators::detection_post_process());
  model.define_operator("Convolution2DTransposeBias", operators::transposed_convolution_with_bias());
  std::vector<Array> inputs;
  for (const Tensor input : model.main().inputs()) inputs.push_back(seeded_value(input, input.shape().fixed(), 1));

  Evaluator evaluator(model);
  evaluator.run(model.main(), inputs);
  constexpr double shortest_batch = 0.002;
  double best = std::numeric_limits<double>::infinity();
  const double end = cpu_seconds() + std::stod(argv[2]);
  for (int calls = 1; cpu_seconds() < end || best > end;) {
    const double start = cpu_seconds();
    for (int i = 0; i < calls; ++i) evaluator.run(model.main(), inputs);
    const double elapsed = cpu_seconds() - start;
    if (elapsed < shortest_batch) calls *= 2;
    else best = std::min(best, elapsed / calls);
  }
  fmt::print("{}\n", best * 1e6);
}
