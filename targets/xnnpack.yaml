# Read from the delegate's source. It also declines extreme ratios of scales, which a profile cannot say.
description: LiteRT's XNNPACK delegate, the default on phones and desktops
delegate: true
unpacks_weights: true
defaults: {types: [float32, int8, uint8], max_rank: 6}
operators:
  ABS: &float {types: [float32]}
  ADD:
  ASSIGN_VARIABLE:
  AVERAGE_POOL_2D: *float
  BATCH_MATMUL: {types: [float32, float32*int8, int8], also: [{for: [int8], without: [asymmetric_weights]}]}
  CEIL: *float
  CONCATENATION: {max_inputs: 5, without: [requantizing]}
  # It does not decline a mix of float16 and other constants, but misreads the bias or fails to load the model.
  CONV_2D:
    types: [float32, float32*int8, int8, uint8]
    constant_inputs: [1, 2]
    required_inputs: [2]
    without: [lone_half_weights, lone_half_bias]
  COS: *float
  DEPTH_TO_SPACE:
  DEPTHWISE_CONV_2D: {constant_inputs: [1, 2], required_inputs: [2], without: [lone_half_weights, lone_half_bias]}
  DEQUANTIZE: {types: [int8, uint8], without: [per_axis_scales]}
  DIV: *float
  ELU: {types: [float32, int8]}
  EXP: *float
  EXPAND_DIMS: {constant_inputs: [1]}
  FLOOR: *float
  FULLY_CONNECTED:
    types: [float32, float32*int8, float32*int4, int8, int8*int4, uint8]
    options: {weights_format: DEFAULT}
    without: [odd_int4_depth, lone_half_bias]
    also:
      - {for: [float32*int8, float32*int4, int8, int8*int4, uint8], constant_inputs: [1, 2]}
      - {for: [int8], without: [asymmetric_weights]}
  GELU: *float
  HARD_SWISH: *float
  LEAKY_RELU:
  LOG: *float
  LOGISTIC:
  MAX_POOL_2D: {without: [requantizing]}
  MAXIMUM: *float
  MEAN: &reduction {constant_inputs: [1]}
  MINIMUM: *float
  MUL:
  NEG: *float
  PAD: {constant_inputs: [1]}
  PRELU: {types: [float32], constant_inputs: [1]}
  QUANTIZE: {types: [float32>int8, float32>uint8, int8>int8, uint8>uint8], without: [per_axis_scales]}
  READ_VARIABLE: {types: [any>float32, any>int8, any>uint8]}
  REDUCE_MAX: *reduction
  REDUCE_MIN: *reduction
  RELU: *float
  RELU6: *float
  RELU_N1_TO_1: *float
  RESHAPE: {constant_inputs: [1]}
  RESIZE_BILINEAR: {constant_inputs: [1]}
  ROUND: *float
  RSQRT: *float
  SIN: *float
  SLICE: {constant_inputs: [1, 2]}
  SOFTMAX: {types: [float32], options: {beta: 1}}
  SPACE_TO_DEPTH:
  SPLIT: {constant_inputs: [0], max_outputs: 4}
  SQRT: *float
  SQUARE: *float
  SQUARED_DIFFERENCE: *float
  STRIDED_SLICE:
    constant_inputs: [1, 2, 3]
    without: [strides]
    options: {ellipsis_mask: 0, new_axis_mask: 0, shrink_axis_mask: 0}
  SUB:
  SUM: *reduction
  TANH:
  TRANSPOSE: {constant_inputs: [1]}
  TRANSPOSE_CONV: {types: [float32, float32*int8, int8, uint8], constant_inputs: [0, 1, 3]}
  VAR_HANDLE: {types: [any]}
  "CUSTOM:Convolution2DTransposeBias": {types: [float32], constant_inputs: [1, 2]}
  "CUSTOM:MaxPoolingWithArgmax2D": *float
  "CUSTOM:MaxUnpooling2D": *float
