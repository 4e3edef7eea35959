description: A model and a C header for stock TFLite Micro, in as little RAM as asked
params:
  ram:
    help: The arena's size, such as 256KiB, or min; without it memory is planned but no layer is tiled
    default: null
  shapes:
    help: "New shapes by input, such as {image: [1,96,96,3]}"
    default: null
  max_extra_macs:
    help: The share by which tiles may raise the model's MACs; 5% unless given
    default: null
  overlap:
    help: Let convolutions write over input that they have read; for the reference kernels only
    default: false
  kernels:
    help: What the firmware's runtime is built with, one of reference, cmsis-nn or cmsis-nn-helium; unless given, the result holds for all
    default: null
  margin:
    help: Bytes to add to the predicted arena
    default: null
  calibration:
    help: Typical inputs, as a file or folder of arrays, pictures, sound, CSV or raw samples, to quantise to int8 first
    default: null
  mean:
    help: The data becomes (x - mean) / std; by default as the model's metadata says
    default: null
  std:
    help: The std of (x - mean) / std
    default: null
  prepare:
    help: "What else the app does to its data, such as [letterbox, bgr]; see the manual's page on data"
    default: null
  state:
    help: Outputs that the firmware copies to inputs at each call, as OUTPUT=INPUT; or none
    default: null
  task:
    help: "What the app makes of the outputs, such as [boxes, layout=yolox]; see the manual's page on accuracy"
    default: null
  min_score:
    help: A floor, as the least score of the task, such as 95%
    default: null
  min_sqnr_db:
    help: An accuracy floor in place of the default one, as the least signal-to-noise ratio of any output
    default: null
  min_agreement:
    help: A floor, as the least share of samples with the float model's top class
    default: null
  min_accuracy:
    help: A floor, as the least top-1 accuracy on the calibration file's labels
    default: null
  mixed:
    help: Widen the layers that would cost the model its task; false for int8 alone, as NPUs need
    default: true
  fallback:
    help: What a layer is widened to, one of int16-or-float32, int16 or float32
    default: int16-or-float32
  io:
    help: The type of a quantised model's inputs and outputs; int8 takes a quarter of the RAM of float32
    default: null
  io_of:
    help: "With calibration, other types for some inputs and outputs, by name, such as {scores: float32}"
    default: null
  name:
    help: What the header's identifiers start with; by default the file's name
    default: null
steps:
  - set-input-shape:
      shapes: ${shapes}
    when: ${shapes}
  - include: optimize
    with:
      target: tflite-micro
  # Some layers that are slow in float32 are the fast form in int8.
  - fuse:
    when: ${calibration}
  - uint8-to-int8:
      io: uint8
  - fuse-quantized
  - quantize:
      mode: int8
      calibration: ${calibration}
      mean: ${mean}
      std: ${std}
      io: ${io}
      io_of: ${io_of}
      prepare: ${prepare}
      state: ${state}
      task: ${task}
      min_score: ${min_score}
      min_sqnr_db: ${min_sqnr_db}
      min_agreement: ${min_agreement}
      min_accuracy: ${min_accuracy}
      mixed: ${mixed}
      fallback: ${fallback}
    when: ${calibration}
  - set-io-type:
      input: ${io}
      output: ${io}
    when: ${io}
    unless: ${calibration}
  - legalize:
      target: tflite-micro
      kernels: ${kernels}
  - check-target:
      target: tflite-micro
      kernels: ${kernels}
  - plan-memory:
      overlap: ${overlap}
      kernels: ${kernels}
      margin: ${margin}
    unless: ${ram}
  - fit-memory:
      ram: ${ram}
      max_extra_macs: ${max_extra_macs}
      overlap: ${overlap}
      kernels: ${kernels}
      margin: ${margin}
    when: ${ram}
  - export-c:
      name: ${name}
      kernels: ${kernels}
      margin: ${margin}
verify:
  mean: ${mean}
  std: ${std}
  prepare: ${prepare}
  state: ${state}
  task: ${task}
  min_score: ${min_score}
