description: Plain C for a microcontroller, with no interpreter, for the least time, RAM and flash
params:
  cpu:
    help: The core, one of cortex-m4, cortex-m7, cortex-m33, cortex-m55 or cortex-m85; or portable for any other of 32 bits or more
    default: portable
  ram:
    help: The most that the arena may take, such as 64KiB, or min for the least at some cost in speed
    default: null
  shapes:
    help: "New shapes by input, such as {image: [1,96,96,3]}"
    default: null
  lossy:
    help: Make integer operators of float ones between a DEQUANTIZE and a QUANTIZE; they are faster, and may be a step off
    default: false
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
    help: What the identifiers start with; by default the file's name
    default: null
steps:
  - set-input-shape:
      shapes: ${shapes}
    when: ${shapes}
  - unroll-loops
  - freeze-variables
  - include: optimize
    with:
      target: c
  # Some layers that are slow in float32 are the fast form in int8.
  - fuse:
    when: ${calibration}
  - uint8-to-int8:
      io: uint8
  # It rounds another way than the model, so it is left to those who ask, or who quantise anyway.
  - fuse-quantized:
    when: ${lossy}
    unless: ${calibration}
  - fuse-quantized:
    when: ${calibration}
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
  - dynamic-range-to-weight-only
  - legalize:
      target: c
  # Sizes that are now fixed, and operators that were lowered, leave more to fold.
  - include: optimize
    with:
      target: c
  - compile-c:
      cpu: ${cpu}
      ram: ${ram}
      name: ${name}
verify:
  mean: ${mean}
  std: ${std}
  prepare: ${prepare}
  state: ${state}
  task: ${task}
  min_score: ${min_score}
