# What `export-tinymaix` builds from the stock runtime's seven layers. A model also needs one input, one output and one
# element type, each PAD must lead to a convolution, and its sizes must fit the fields of the file.
description: TinyMaix in int8, fp32 or fp16
dynamic_shapes: refused
defaults:
  types: [float32, int8]
  options: {fused_activation_function: [NONE, RELU, RELU6, RELU_N1_TO_1]}
  # The float builds run RELU6 as RELU, and have no other clamp.
  also: [{for: [float32], without: [relu6, relu_n1_to_1]}]
operators:
  ADD: &sum {without: [uneven_operands]}
  CONV_2D: &convolution
    constant_inputs: [1, 2]
    options: {dilation_h_factor: {max: 1}, dilation_w_factor: {max: 1}}
    without: [groups, batches, asymmetric_weights]
  DEPTHWISE_CONV_2D: *convolution
  DEQUANTIZE: {types: [int8>float32]}
  EXPAND_DIMS:
  # In int8 it would not saturate.
  FULLY_CONNECTED:
    types: [float32]
    constant_inputs: [1, 2]
    options: {weights_format: DEFAULT, fused_activation_function: NONE}
    without: [many_rows]
  MAX_POOL_2D: {without: [batches, padded_window, skipping_window]}
  MEAN: {constant_inputs: [1], without: [partial_mean]}
  MUL: {without: [computed_operands, uneven_operands]}
  PAD: {constant_inputs: [1], without: [padded_channels, requantizing]}
  QUANTIZE: {types: [float32>int8, int8>any, uint8>int8]}
  RELU:
  RELU6:
  RELU_N1_TO_1:
  RESHAPE:
  SOFTMAX: {without: [many_rows]}
  SQUEEZE:
  SUB: *sum
