# What `export-tinymaix` builds from the stock runtime's seven layers; `lower-tinymaix` rewrites some more operators
# into these. The exporter checks the finer limits, such as that of one input and one output.
description: TinyMaix, as the tinymaix pipeline exports to it
dynamic_shapes: refused
defaults: {types: [float32, int8]}
operators:
  ADD:
  CONV_2D: &convolution
    constant_inputs: [1, 2]
    options: {dilation_h_factor: {max: 1}, dilation_w_factor: {max: 1}}
    without: [groups, asymmetric_weights]
  DEPTHWISE_CONV_2D: *convolution
  DEQUANTIZE: {types: [int8>float32]}
  FULLY_CONNECTED: {constant_inputs: [1, 2], options: {weights_format: DEFAULT}, without: [asymmetric_weights]}
  MAX_POOL_2D:
  MEAN: {constant_inputs: [1]}
  MUL: {constant_inputs: [1]}
  PAD: {constant_inputs: [1], min_rank: 4, max_rank: 4}
  QUANTIZE: {types: [float32>int8, int8, uint8>int8, int8>uint8]}
  RELU:
  RELU6:
  RELU_N1_TO_1:
  RESHAPE:
  SOFTMAX:
  SUB:
