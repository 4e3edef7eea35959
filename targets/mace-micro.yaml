# What `lower-mace` and `export-mace` can build from the runtime's float kernels. The exporter checks the finer limits.
description: MACE Micro, as the mace-micro pipeline exports to it
dynamic_shapes: refused
defaults: {types: [float32]}
operators:
  ABS:
  ADD:
  AVERAGE_POOL_2D:
  CONCATENATION:
  CONV_2D: {constant_inputs: [1], without: [groups]}
  DEPTHWISE_CONV_2D: {constant_inputs: [1]}
  DIV:
  EXP:
  FULLY_CONNECTED: {constant_inputs: [1], options: {weights_format: DEFAULT}}
  LEAKY_RELU:
  LOGISTIC:
  MAX_POOL_2D:
  MAXIMUM:
  MEAN: &reduction {constant_inputs: [1]}
  MINIMUM:
  MUL:
  NEG:
  PAD: {constant_inputs: [1]}
  PADV2: {constant_inputs: [1, 2]}
  POW:
  PRELU:
  REDUCE_MAX: *reduction
  REDUCE_MIN: *reduction
  REDUCE_PROD: *reduction
  RELU:
  RELU6:
  RELU_N1_TO_1:
  RESHAPE:
  RESIZE_NEAREST_NEIGHBOR: {constant_inputs: [1]}
  RSQRT:
  SLICE: {constant_inputs: [1, 2]}
  SOFTMAX:
  SQRT:
  SQUARE:
  SQUARED_DIFFERENCE:
  STRIDED_SLICE: {constant_inputs: [1, 2, 3]}
  SUB:
  SUM: *reduction
  TANH:
