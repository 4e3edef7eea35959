description: Integer arithmetic throughout, for microcontrollers and NPUs
params:
  calibration:
    help: Typical inputs, as a file or folder of arrays, pictures, sound, CSV or raw samples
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
    help: Outputs that the app copies to inputs at each call, as OUTPUT=INPUT; or none
    default: null
  io:
    help: The type of the inputs and outputs, one of float32, int8, uint8 or int16
    default: float32
  io_of:
    help: "Other types for some inputs and outputs, by name, such as {scores: float32}"
    default: null
  strict:
    help: Fail rather than leave an operator in float
    default: false
  include:
    help: Quantise only these operators, by type or by the name of a result
    default: null
  exclude:
    help: Leave these operators in float
    default: null
  per_axis_dense:
    help: A scale for each row of FULLY_CONNECTED's weights; only for runtimes that are known to read them
    default: null
  equalize:
    help: Even out channels across layers, where that lowers the error
    default: true
  correct_bias:
    help: Correct biases for the mean error of the weights, where that lowers the error
    default: true
  fit_ranges:
    help: Fit ranges to the spread of the values, rather than to their extremes
    default: true
  drop_outliers:
    help: Leave out calibration samples that are far louder than the rest
    default: true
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
  fallback:
    help: What a layer is widened to, one of float32, int16 or int16-or-float32
    default: float32
  learn_rounding:
    help: Round weights so that their errors cancel on the calibration data
    default: true
  mixed:
    help: Widen the layers that would cost the model its task; false for one type alone, as NPUs need
    default: true
  size:
    help: The most that the file may take, such as 200KiB; each layer gets 4, 8 or 16 bits
    default: null
  layers:
    help: Report each layer's error and sensitivity
    default: true
  op_pairs:
    help: Also write each quantised operator as two one-operator models
    default: false
steps:
  - include: optimize
  - uint8-to-int8:
      io: ${io}
  - fuse-quantized
  - quantize:
      mode: int8
      calibration: ${calibration}
      mean: ${mean}
      std: ${std}
      prepare: ${prepare}
      state: ${state}
      io: ${io}
      io_of: ${io_of}
      strict: ${strict}
      include: ${include}
      exclude: ${exclude}
      per_axis_dense: ${per_axis_dense}
      equalize: ${equalize}
      correct_bias: ${correct_bias}
      fit_ranges: ${fit_ranges}
      drop_outliers: ${drop_outliers}
      task: ${task}
      min_score: ${min_score}
      min_sqnr_db: ${min_sqnr_db}
      min_agreement: ${min_agreement}
      min_accuracy: ${min_accuracy}
      fallback: ${fallback}
      learn_rounding: ${learn_rounding}
      mixed: ${mixed}
      size: ${size}
      layers: ${layers}
      op_pairs: ${op_pairs}
verify:
  mean: ${mean}
  std: ${std}
  prepare: ${prepare}
  state: ${state}
  task: ${task}
  min_score: ${min_score}
