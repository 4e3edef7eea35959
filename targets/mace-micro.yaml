# What `export-mace` builds from the runtime's float kernels. No tensor may be empty.
description: MACE Micro, as the mace-micro pipeline exports to it
dynamic_shapes: refused
defaults:
  types: [float32]
  options: {fused_activation_function: [NONE, RELU, RELU6, RELU_N1_TO_1]}
operators:
  ABS:
  ADD:
  AVERAGE_POOL_2D:
  CONCATENATION:
  CONV_2D: &convolution {constant_inputs: [1], without: [groups, batches, dilated_strides]}
  DEPTHWISE_CONV_2D: *convolution
  DIV:
  EXP:
  EXPAND_DIMS:
  FULLY_CONNECTED: {constant_inputs: [1], options: {weights_format: DEFAULT}}
  LEAKY_RELU:
  LOGISTIC:
  MAX_POOL_2D:
  MAXIMUM:
  MEAN: &reduction {constant_inputs: [1]}
  MINIMUM:
  MUL:
  NEG:
  POW:
  PRELU: {without: [uneven_slopes]}
  REDUCE_MAX: *reduction
  REDUCE_MIN: *reduction
  REDUCE_PROD: *reduction
  RELU:
  RELU6:
  RELU_N1_TO_1:
  RESHAPE:
  RSQRT:
  SLICE: {constant_inputs: [1, 2]}
  SOFTMAX:
  SQRT:
  SQUARE:
  SQUARED_DIFFERENCE:
  SQUEEZE:
  STRIDED_SLICE: {constant_inputs: [1, 2, 3]}
  SUB:
  SUM: *reduction
  TANH:
