description: int8 or int4 weights and float arithmetic; needs no data
params:
  weights:
    help: The type of the weights, int8 or int4
    default: int8
  block_size:
    help: For int4, a scale for each block of this many weights of FULLY_CONNECTED
    default: null
  include:
    help: Quantise only these operators, by type or by the name of a result
    default: null
  exclude:
    help: Leave these operators in float
    default: null
  min_elements:
    help: Smaller weights stay as they are
    default: null
  equalize:
    help: Even out channels across layers, where that lowers the error
    default: true
  calibration:
    help: Optional inputs on which to tune and measure the result, as for int8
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
    help: Outputs that the app copies to inputs at each call, as OUTPUT=INPUT; or none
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
  - quantize:
      mode: weight-only
      weights: ${weights}
      block_size: ${block_size}
      include: ${include}
      exclude: ${exclude}
      min_elements: ${min_elements}
      equalize: ${equalize}
      calibration: ${calibration}
      mean: ${mean}
      std: ${std}
      prepare: ${prepare}
      state: ${state}
      task: ${task}
      min_score: ${min_score}
      min_sqnr_db: ${min_sqnr_db}
      min_agreement: ${min_agreement}
      min_accuracy: ${min_accuracy}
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
