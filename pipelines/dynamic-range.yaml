description: int8 weights, with activations quantised as the model runs; needs no data
params:
  include:
    help: quantise only these operators, by type or by the name of a result
    default: null
  exclude:
    help: leave these operators in float
    default: null
  min_elements:
    help: smaller weights stay as they are
    default: null
  per_axis_dense:
    help: false for runtimes that want one scale for the weights of FULLY_CONNECTED
    default: true
  equalize:
    help: even out channels across layers, where that lowers the error
    default: true
  calibration:
    help: optional inputs on which to tune and measure the result, as for int8
    default: null
  mean:
    help: pictures become (pixel - mean) / std
    default: null
  std:
    help: see mean; 255 unless given
    default: null
  min_sqnr_db:
    help: an accuracy floor, as the least signal-to-noise ratio of any output
    default: null
  min_agreement:
    help: a floor, as the least share of samples with the float model's top class
    default: null
  min_accuracy:
    help: a floor, as the least top-1 accuracy on the calibration file's labels
    default: null
  layers:
    help: report each layer's error and sensitivity
    default: true
  op_pairs:
    help: also write each quantised operator as two one-operator models
    default: false
steps:
  - include: optimize
  - quantize:
      mode: dynamic-range
      include: ${include}
      exclude: ${exclude}
      min_elements: ${min_elements}
      per_axis_dense: ${per_axis_dense}
      equalize: ${equalize}
      calibration: ${calibration}
      mean: ${mean}
      std: ${std}
      min_sqnr_db: ${min_sqnr_db}
      min_agreement: ${min_agreement}
      min_accuracy: ${min_accuracy}
      layers: ${layers}
      op_pairs: ${op_pairs}
