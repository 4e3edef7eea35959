# What `compile-c` has kernels for.
description: Plain C, as the pipeline c writes it
dynamic_shapes: refused
unpacks_weights: true
refused_types: [string, variant, float64, complex128, uint64]
defaults: {without: [block_scales]}
operators:
  ABS: {types: [float32, int8, uint8, int16, int32]}
  ADD: &arithmetic {types: [float32, int8, uint8, int16, int32], without: [integer_activation]}
  ARG_MAX: &search {types: &ordered [float32, int8, uint8, int16, int32, int64, bool], constant_inputs: [1]}
  ARG_MIN: *search
  ASSIGN_VARIABLE:
  ATAN2: &real {types: [float32]}
  AVERAGE_POOL_2D: &pool {types: [float32, int8, int16], without: [requantizing]}
  BATCH_MATMUL: {types: [float32, int8, int16, int16*int8]}
  BATCH_TO_SPACE_ND: &blocks
    types: &stored [float32, int8, uint8, int16, uint16, int32, uint32, int64, bool, complex64]
    constant_inputs: [1, 2]
  BROADCAST_TO: &shaped {types: *stored, constant_inputs: [1]}
  CALL_ONCE:
  CAST:
    types: &numbers [float32, int8, uint8, int16, uint16, int32, uint32, int64, bool]
    also: [{types: [any>float32, any>int8, any>uint8, any>int16, any>uint16, any>int32, any>uint32, any>int64, any>bool]}]
  CEIL: *real
  COMPLEX_ABS: &complex {types: [complex64]}
  CONCATENATION: {types: *stored, without: [requantizing], options: {fused_activation_function: NONE}}
  CONV_2D: &layer {types: [float32, int8, int8*int4, int16*int8, int16*int4], constant_inputs: [1, 2]}
  COS: *real
  DEPTHWISE_CONV_2D: *layer
  DEPTH_TO_SPACE: &moves {types: *stored}
  DEQUANTIZE: {types: [int8, uint8, int16, int32], without: [per_axis_scales, block_scales]}
  DIV: *arithmetic
  DYNAMIC_UPDATE_SLICE: {types: *numbers}
  ELU: &function {types: [float32, int8, uint8, int16]}
  EQUAL: &comparison {types: *numbers}
  EXP: *function
  EXPAND_DIMS:
  FILL: {types: *stored, constant_inputs: [0]}
  FLOOR: *real
  FLOOR_DIV: &floored {types: [float32, int32]}
  FLOOR_MOD: *floored
  FULLY_CONNECTED:
    types: [float32, int8, int8>int16, int8*int4, int16, int16*int8, int16*int4]
    options: {weights_format: DEFAULT}
  GATHER: {types: *numbers}
  GATHER_ND: {types: *numbers}
  GELU: *function
  GREATER: *comparison
  GREATER_EQUAL: *comparison
  HARD_SWISH: &bytes {types: [float32, int8, uint8]}
  IMAG: *complex
  L2_NORMALIZATION: {types: [float32, int8, uint8], options: {fused_activation_function: NONE}}
  L2_POOL_2D: *real
  LEAKY_RELU: *function
  LESS: *comparison
  LESS_EQUAL: *comparison
  LOG: *function
  LOGICAL_AND: &logical {types: [bool]}
  LOGICAL_NOT: *logical
  LOGICAL_OR: *logical
  LOGISTIC: *function
  LOG_SOFTMAX: *bytes
  LSTM:
    types: [float32]
    constant_inputs: &gates [1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14, 15]
    required_inputs: [1]
    absent_inputs: &extras [9, 10, 11, 16, 17, 20, 21, 22, 23]
    options: {fused_activation_function: TANH, kernel_type: FULL}
  MAXIMUM: &extreme {types: [float32, int8, uint8, int16, int32, int64]}
  MAX_POOL_2D: *pool
  MEAN: &sum {types: [float32, int8, uint8, int16, int32, int64], constant_inputs: [1]}
  MINIMUM: *extreme
  MIRROR_PAD: *shaped
  MUL: *arithmetic
  NEG: &signed {types: [float32, int32]}
  NOT_EQUAL: *comparison
  PACK: *moves
  PAD: *shaped
  PADV2: *shaped
  POW: *real
  PRELU: *function
  QUANTIZE:
    types: [float32>int8, float32>uint8, float32>int16, int8, uint8, int16, int32]
    without: [per_axis_scales]
  READ_VARIABLE:
  REAL: *complex
  REDUCE_ALL: &truths {types: [bool], constant_inputs: [1]}
  REDUCE_ANY: *truths
  REDUCE_MAX: *search
  REDUCE_MIN: *search
  REDUCE_PROD: {types: [float32, int32, int64], constant_inputs: [1]}
  RELU: *function
  RELU6: *function
  RELU_0_TO_1: *function
  RELU_N1_TO_1: *function
  RESHAPE:
  RESIZE_BILINEAR: {types: [float32, int8, int16], constant_inputs: [1]}
  RESIZE_NEAREST_NEIGHBOR: {types: [float32, int8, uint8, int16], constant_inputs: [1]}
  REVERSE_V2: *shaped
  RFFT2D: {types: [float32], constant_inputs: [1]}
  ROUND: *real
  RSQRT: *function
  SELECT: {types: *numbers}
  SELECT_V2: {types: *numbers}
  SIGN: *signed
  SIN: *real
  SLICE: {types: *stored, constant_inputs: [1, 2]}
  SOFTMAX: {types: [float32, int8, int8>int16, uint8, uint8>int16, int16], also: [{for: [int8, int16], without: [free_output_scale]}]}
  SPACE_TO_BATCH_ND: *blocks
  SPACE_TO_DEPTH: *moves
  SPLIT: {types: *stored, constant_inputs: [0]}
  SPLIT_V: {types: *stored, constant_inputs: [1, 2]}
  SQRT: *bytes
  SQUARE: *real
  SQUARED_DIFFERENCE: *arithmetic
  SQUEEZE:
  STRIDED_SLICE: {types: *stored, constant_inputs: [1, 2, 3]}
  SUB: *arithmetic
  SUM: *sum
  SVDF:
    types: [float32, int8]
    constant_inputs: [1, 2, 3]
    also: [{for: [float32], options: {fused_activation_function: [NONE, RELU, RELU6, RELU_N1_TO_1]}}]
  TANH: *function
  TILE: *shaped
  TRANSPOSE: *shaped
  TRANSPOSE_CONV: {types: [float32, int8, int8*int4, int16*int8, int16*int4], constant_inputs: [0, 1, 3]}
  UNIDIRECTIONAL_SEQUENCE_LSTM:
    types: [float32, int8, int16*int8]
    constant_inputs: *gates
    required_inputs: [1]
    absent_inputs: *extras
    options: {fused_activation_function: TANH, diagonal_recurrent_tensors: false}
  UNPACK: *moves
  VAR_HANDLE:
