# Read from the delegate's source. It runs quantised models in float.
description: LiteRT's GPU delegate
delegate: true
unpacks_weights: true
dynamic_shapes: refused
defaults: {types: [float32, int8, uint8], max_rank: 4}
operators:
  ABS:
  ADD:
  ADD_N: {max_inputs: 2}
  AVERAGE_POOL_2D: {max_version: 2}
  BATCH_MATMUL:
  CAST: {types: [bool>float32, float32>bool, float32>int32, int32>float32]}
  CEIL:
  CONCATENATION: {max_version: 2}
  CONV_2D: {types: &weighted [float32, float32*int8, int8, uint8], constant_inputs: [2], max_version: 6}
  COS:
  CUMSUM: {constant_inputs: [1], max_version: 1}
  DEPTH_TO_SPACE: &blocks {options: {block_size: {min: 2}}}
  DEPTHWISE_CONV_2D: {types: *weighted, constant_inputs: [2], max_version: 6}
  DEQUANTIZE: {types: [int8, uint8], max_version: 3}
  DIV:
  ELU:
  EQUAL:
  EXP:
  FLOOR:
  FLOOR_DIV:
  FLOOR_MOD:
  FULLY_CONNECTED: {types: *weighted, constant_inputs: [2], options: {weights_format: DEFAULT}, max_version: 9}
  GATHER: {max_version: 1}
  GELU:
  GREATER:
  GREATER_EQUAL:
  HARD_SWISH:
  LEAKY_RELU: {max_version: 2}
  LESS:
  LESS_EQUAL:
  LOG:
  LOGICAL_AND: {types: [bool]}
  LOGISTIC:
  LSTM: {types: *weighted, max_version: 4}
  MAX_POOL_2D: {max_version: 2}
  MAXIMUM:
  MEAN: &reduction {constant_inputs: [1]}
  MINIMUM:
  MIRROR_PAD: {constant_inputs: [1], min_rank: 3, options: {mode: REFLECT}, max_version: 2}
  MUL:
  NEG:
  NOT_EQUAL:
  ONE_HOT: {constant_inputs: [1, 2, 3], max_version: 1}
  PACK:
  PAD: &pad {constant_inputs: [1, 2], min_rank: 3, max_version: 2}
  PADV2: *pad
  POW:
  PRELU: {constant_inputs: [1], max_version: 1}
  QUANTIZE: {max_version: 2}
  REDUCE_MAX: *reduction
  REDUCE_MIN: *reduction
  REDUCE_PROD: *reduction
  RELU: {max_version: 2}
  RELU6: {max_version: 2}
  RELU_N1_TO_1: {max_version: 2}
  RESHAPE: {constant_inputs: [1], max_version: 1}
  RESIZE_BILINEAR: &resize {constant_inputs: [1], max_version: 3}
  RESIZE_NEAREST_NEIGHBOR: *resize
  RSQRT:
  SELECT_V2: {max_version: 1}
  SIGN:
  SIN:
  SLICE: {constant_inputs: [1, 2], min_rank: 3, max_version: 2}
  SOFTMAX: {options: {beta: 1}, max_version: 2}
  SPACE_TO_DEPTH: *blocks
  SPLIT: {constant_inputs: [0]}
  SPLIT_V: {constant_inputs: [1, 2]}
  SQRT:
  SQUARE:
  SQUARED_DIFFERENCE:
  STRIDED_SLICE:
    constant_inputs: [1, 2, 3]
    min_rank: 3
    options: {ellipsis_mask: 0, new_axis_mask: 0, shrink_axis_mask: 0}
    max_version: 4
  SUB:
  SUM: *reduction
  TANH:
  TILE: {constant_inputs: [1]}
  TRANSPOSE: {constant_inputs: [1], max_version: 4}
  TRANSPOSE_CONV: {constant_inputs: [0, 3], max_version: 3}
  UNPACK:
  "CUSTOM:Convolution2DTransposeBias":
  "CUSTOM:MaxPoolingWithArgmax2D":
  "CUSTOM:MaxUnpooling2D":
  "CUSTOM:Resampler":
