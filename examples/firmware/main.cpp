// Firmware that runs a model once on TFLite Micro, and logs the index of its largest output.
// model.h comes from:  tflpipe run micro YOURS.tflite -o model.tflite

#include <algorithm>

#include "model.h"
#include "tensorflow/lite/micro/micro_interpreter.h"
#include "tensorflow/lite/micro/micro_log.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"
#include "tensorflow/lite/micro/micro_resource_variable.h"
#include "tensorflow/lite/micro/system_setup.h"

namespace {

alignas(MODEL_ARENA_ALIGNMENT) uint8_t arena[MODEL_ARENA_SIZE];

// Put your sensor here. A quantised input takes real / MODEL_INPUT_0_SCALE + MODEL_INPUT_0_ZERO_POINT.
void read_sensor(model_input_0_t* samples) { std::fill_n(samples, MODEL_INPUT_0_ELEMENTS, model_input_0_t{}); }

}  // namespace

int main() {
  tflite::InitializeTarget();

  static tflite::MicroMutableOpResolver<MODEL_OPERATOR_COUNT> resolver;
  if (!model_add_operators(resolver)) return 1;

  tflite::MicroAllocator* allocator = tflite::MicroAllocator::Create(arena, sizeof arena);
  tflite::MicroResourceVariables* variables =
      MODEL_VARIABLE_COUNT > 0 ? tflite::MicroResourceVariables::Create(allocator, MODEL_VARIABLE_COUNT) : nullptr;
  static tflite::MicroInterpreter interpreter(tflite::GetModel(model_data), resolver, allocator, variables);
  if (interpreter.AllocateTensors() != kTfLiteOk) return 1;

  // Inputs and outputs may share bytes: fill the inputs before each call, and read the outputs before the next.
  read_sensor(interpreter.typed_input_tensor<model_input_0_t>(0));
  if (interpreter.Invoke() != kTfLiteOk) return 1;

  const model_output_0_t* scores = interpreter.typed_output_tensor<model_output_0_t>(0);
  const int best = static_cast<int>(std::max_element(scores, scores + MODEL_OUTPUT_0_ELEMENTS) - scores);
  MicroPrintf("class %d; %d of %d arena bytes used", best, static_cast<int>(interpreter.arena_used_bytes()),
              MODEL_ARENA_SIZE);
  return 0;
}
