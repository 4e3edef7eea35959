# What `export-onnx` converts to opset 17. It computes in a wider type where ONNX Runtime lacks a kernel, and refuses
# the few cases that depend on values or on the order of operators, such as a variable with no first value.
description: ONNX, as the onnx pipeline exports to it
sparse_weights: true
unpacks_weights: true
operators:
  ABS:
  ADD:
  ADD_N:
  ARG_MAX: &with_axes {constant_inputs: [1]}
  ARG_MIN: *with_axes
  ASSIGN_VARIABLE:
  AVERAGE_POOL_2D:
  BATCH_MATMUL:
  BATCH_TO_SPACE_ND: {constant_inputs: [1]}
  BIDIRECTIONAL_SEQUENCE_LSTM: {absent_inputs: [39, 40, 41, 42, 43, 44, 45, 46, 47]}
  BIDIRECTIONAL_SEQUENCE_RNN: {absent_inputs: [9, 10, 11]}
  BITCAST: {types: [int8>int8, uint8>uint8, int16>int16, int32>int32, int64>int64, float32>float32]}
  BROADCAST_TO:
  CALL_ONCE:
  CAST:
  CEIL:
  COMPLEX_ABS:
  CONCATENATION:
  CONV_2D:
  CONV_3D:
  CONV_3D_TRANSPOSE:
  COS:
  CUMSUM: *with_axes
  DEPTHWISE_CONV_2D:
  DEPTH_TO_SPACE:
  DEQUANTIZE:
  DIV:
  ELU:
  EMBEDDING_LOOKUP:
  EQUAL: &no_strings {types: [bool, int8, uint8, int16, uint16, int32, uint32, int64, float16, bfloat16, float32, float64]}
  EXP:
  EXPAND_DIMS:
  FILL:
  FLOOR:
  FLOOR_DIV:
  FLOOR_MOD:
  FULLY_CONNECTED: {options: {weights_format: DEFAULT}}
  GATHER:
  GATHER_ND:
  GELU:
  GREATER:
  GREATER_EQUAL:
  HARD_SWISH:
  IF:
  IMAG:
  L2_NORMALIZATION:
  LEAKY_RELU:
  LESS:
  LESS_EQUAL:
  LOCAL_RESPONSE_NORMALIZATION:
  LOG:
  LOGICAL_AND:
  LOGICAL_NOT:
  LOGICAL_OR:
  LOGISTIC:
  LOG_SOFTMAX:
  LSTM: {options: {kernel_type: FULL}}
  MAXIMUM:
  MAX_POOL_2D:
  MEAN: *with_axes
  MINIMUM:
  MIRROR_PAD:
  MUL:
  NEG:
  NON_MAX_SUPPRESSION_V4:
  NON_MAX_SUPPRESSION_V5: {constant_inputs: [5]}
  NOT_EQUAL: *no_strings
  ONE_HOT:
  PACK:
  PAD:
  PADV2:
  POW:
  PRELU:
  QUANTIZE:
  RANGE:
  RANK:
  READ_VARIABLE:
  REAL:
  REDUCE_ALL: *with_axes
  REDUCE_ANY: *with_axes
  REDUCE_MAX: *with_axes
  REDUCE_MIN: *with_axes
  REDUCE_PROD: *with_axes
  RELU:
  RELU6:
  RELU_0_TO_1:
  RELU_N1_TO_1:
  RESHAPE:
  RESIZE_BILINEAR:
  RESIZE_NEAREST_NEIGHBOR:
  REVERSE_V2: *with_axes
  RFFT2D: *with_axes
  RNN:
  ROUND:
  RSQRT:
  SCATTER_ND:
  SELECT:
  SELECT_V2:
  SHAPE:
  SIGN:
  SIN:
  SLICE:
  SOFTMAX:
  SPACE_TO_BATCH_ND: {constant_inputs: [1]}
  SPACE_TO_DEPTH:
  SPLIT: {constant_inputs: [0]}
  SPLIT_V: {constant_inputs: [1, 2]}
  SQRT:
  SQUARE:
  SQUARED_DIFFERENCE:
  SQUEEZE:
  STABLEHLO_COMPOSITE:
  STRIDED_SLICE: {constant_inputs: [3], options: {offset: false}}
  SUB:
  SUM: *with_axes
  SVDF:
  TANH:
  TILE:
  TOPK_V2:
  TRANSPOSE: *with_axes
  TRANSPOSE_CONV:
  UNIDIRECTIONAL_SEQUENCE_LSTM: {options: {diagonal_recurrent_tensors: false}}
  UNIDIRECTIONAL_SEQUENCE_RNN:
  UNPACK:
  VAR_HANDLE:
  WHERE:
  WHILE:
  ZEROS_LIKE:
  "CUSTOM:Convolution2DTransposeBias":
  "CUSTOM:TFLite_Detection_PostProcess":
