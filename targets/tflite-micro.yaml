# Read from the reference kernels and, under `kernels`, from those of CMSIS-NN. The
# runtime does not look at operator versions.
# It runs these with no error, and gives other values than LiteRT: a RELU6 that changes the scale, an int32 ADD with an
# activation, an int8 SPACE_TO_BATCH_ND that pads, and a table or DEQUANTIZE with a scale for each channel.
description: Stock TensorFlow Lite for Microcontrollers, with every operator registered
dynamic_shapes: ignored
plans_main_graph_only: true
refused_types: [string]
defaults: {without: [block_scales]}
operators:
  ABS: {types: [float32, int8, int16]}
  ADD:
    types: [float32, int8, int16, int32]
    max_rank: 6
    without: [integer_activation, block_scales]
    # CMSIS-NN leaves these to the reference kernels.
    slow: &broadcasts [{for: [int8, int16], with: [broadcasting]}]
  ADD_N: {types: [float32, int8]}
  ARG_MAX: {types: [float32>int32, int8>int32], without: [int64_indices]}
  ARG_MIN: {types: [float32>int32, int8>int32], without: [int64_indices]}
  ASSIGN_VARIABLE:
  AVERAGE_POOL_2D: {types: [float32, int8, int16], without: [requantizing]}
  BATCH_MATMUL:
    types: [float32, int8, int16]
    max_rank: 5
    also: [{kernels: &cmsis [cmsis-nn, cmsis-nn-helium], max_rank: 4}]
  BATCH_TO_SPACE_ND: {types: [float32, int8], min_rank: 3, max_rank: 4}
  BROADCAST_ARGS: {types: [int32]}
  BROADCAST_TO: {max_rank: 5, constant_inputs: [1]}
  CALL_ONCE:
  CAST:
    types: [float32>float32, float32>int8, float32>int16, float32>int32, float32>uint32, int8>float32, int8>int8,
      int8>int16, int8>int32, int8>uint32, int16>float32, int16>int8, int16>int16, int16>int32, int16>uint32,
      int32>float32, int32>int8, int32>int16, int32>int32, int32>uint32, uint32>float32, uint32>int8, uint32>int16,
      uint32>int32, uint32>uint32, bool>float32, bool>int8, bool>int16, bool>int32, bool>uint32]
  CEIL: {types: [float32]}
  CONCATENATION:
    types: [float32, int8, int16, int32, int64, bool]
    max_inputs: 10
    without: [requantizing]
    options: {fused_activation_function: NONE}
  CONV_2D:
    types: [float32, int8, int8*int4, int16*int8]
    also:
      - {kernels: *cmsis, for: [int8*int4, int16*int8], without: [groups]}
      # With no bias it sums int16 in 32 bits, and follows a null pointer from the second group on.
      - {kernels: *cmsis, for: [int8, int16*int8], required_inputs: [2]}
      - &row {kernels: [cmsis-nn-helium], for: [int8, int8*int4], without: [uneven_row]}
  COS: {types: [float32]}
  CUMSUM: {types: [float32, int8]}
  DEPTHWISE_CONV_2D:
    types: [float32, int8, int8*int4, int16*int8]
    required_inputs: [2]
    without: [implied_multiplier, block_scales]
    also:
      - {for: [int16*int8], input_types: {2: [int64]}}
      # Its int4 kernels give wrong values for many shapes.
      - {kernels: *cmsis, for: [int8*int4], input_types: {1: [int8]}}
      - *row
    slow: [{for: [float32]}]
  DEPTH_TO_SPACE: {types: [float32, int8]}
  DEQUANTIZE: {types: [int8, int16, uint8], without: [per_axis_scales, block_scales]}
  DIV: {types: [float32, int8, int32], max_rank: 5}
  DYNAMIC_UPDATE_SLICE: {types: [float32, int8, int16]}
  ELU: {types: [float32, int8]}
  EMBEDDING_LOOKUP: {types: [float32, int8], without: [per_axis_scales, block_scales]}
  EQUAL: {types: [float32, int8, int32, int64, bool], max_rank: 4}
  EXP: {types: [float32]}
  EXPAND_DIMS: {types: [float32, int8, int16], constant_inputs: [1], without: [int64_indices]}
  FILL: {types: [float32, int8, int32], constant_inputs: [0]}
  FLOOR: {types: [float32]}
  FLOOR_DIV: {types: [float32], max_rank: 4}
  FLOOR_MOD: {types: [float32], max_rank: 4}
  FULLY_CONNECTED:
    types: [float32, int8, int8*int4, int16*int8]
    options: {weights_format: DEFAULT}
    without: [per_axis_int4, asymmetric_weights, block_scales]
    also:
      - {kernels: *cmsis, min_result_rank: 2, max_result_rank: 4}
      - {kernels: *cmsis, for: [int8], without: [stacked_rows]}
      - {kernels: *cmsis, for: [int16*int8], input_types: {2: [int64]}, without: [per_axis_scales]}
  GATHER: {types: [float32, int8], without: [int64_indices, block_scales]}
  GATHER_ND: {types: [float32, int8], without: [int64_indices, block_scales]}
  GREATER: {types: [float32, int8, int16, int32, int64], max_rank: 4}
  GREATER_EQUAL: {types: [float32, int8, int32, int64], max_rank: 4}
  HARD_SWISH: {types: [float32, int8]}
  IF:
  L2_NORMALIZATION: {types: [float32, int8], max_rank: 4, options: {fused_activation_function: NONE}}
  L2_POOL_2D: {types: [float32]}
  LEAKY_RELU: {types: [float32, int8, int16]}
  LESS: {types: [float32, int8, int32, int64], max_rank: 4}
  LESS_EQUAL: {types: [float32, int8, int32, int64], max_rank: 4}
  LOG: {types: [float32]}
  LOGICAL_AND: {types: [bool], max_rank: 4}
  LOGICAL_NOT: {types: [bool]}
  LOGICAL_OR: {types: [bool], max_rank: 4}
  LOGISTIC: {types: [float32, int8, int16]}
  LOG_SOFTMAX: {types: [float32, int8]}
  MAXIMUM: &extreme
    types: [float32, int8, int16, int32, int64]
    max_rank: 5
    also: [{kernels: *cmsis, max_rank: 4}]
  MAX_POOL_2D: {types: [float32, int8, int16], without: [requantizing]}
  MEAN: {types: [float32, int8, int16]}
  MINIMUM: *extreme
  MIRROR_PAD: {types: [float32, int8]}
  MUL: {types: [float32, int8, int16, int32], max_rank: 6, slow: *broadcasts}
  NEG: {types: [float32]}
  NOT_EQUAL: {types: [float32, int8, int32, int64, bool], max_rank: 4}
  PACK: {types: [float32, int8, int16, int32, int64]}
  PAD: &pad
    types: [float32, int8, int16, int32]
    max_rank: 5
    constant_inputs: [1]
    without: [int64_indices]
    also: [{kernels: *cmsis, for: [int8], max_rank: 4}]
  PADV2: *pad
  PRELU: {types: [float32, int8, int16], max_rank: 4, also: [{for: [int8, int16], input_types: {1: [int8]}}]}
  QUANTIZE:
    types: [float32>int8, float32>int16, int8>int8, int8>uint8, int8>int16, int8>int32, uint8>int8, int16>int8,
      int16>int16, int16>int32, int32>int8, int32>int16]
    without: [per_axis_scales]
  READ_VARIABLE:
  REDUCE_ALL: {types: [bool]}
  REDUCE_MAX: {types: [float32, int8]}
  REDUCE_MIN: {types: [float32, int8]}
  RELU: {types: [float32, int8, int16]}
  RELU6: {types: [float32, int8, int16], without: [requantizing]}
  RESHAPE:
  RESIZE_BILINEAR: {types: [float32, int8], constant_inputs: [1]}
  RESIZE_NEAREST_NEIGHBOR: {types: [float32, int8, int16], constant_inputs: [1]}
  REVERSE_V2: {types: [float32, int8, int16, int32, int64, uint8, bool]}
  ROUND: {types: [float32]}
  RSQRT: {types: [float32, int8, int16]}
  SELECT_V2: {types: [float32, int8, int16], max_rank: 5}
  SHAPE: {types: [any>int32]}
  SIN: {types: [float32]}
  # It copies element by element, where STRIDED_SLICE and GATHER copy rows.
  SLICE: {types: [float32, int8, int16, int32, bool], max_rank: 5, slow: [{for: [any]}]}
  SOFTMAX:
    types: [float32, int8, int8>int16, int16]
    without: [free_output_scale]
    also: [{for: [int8], without: [rounded_output_scale]}]
  SPACE_TO_BATCH_ND: {types: [float32, int8], min_rank: 3, max_rank: 4, without: [quantized_padding]}
  SPACE_TO_DEPTH: {types: [float32, int8]}
  SPLIT: {types: [float32, int8, int16, int32], constant_inputs: [0]}
  SPLIT_V: {types: [float32, int8, int16, int32], constant_inputs: [2]}
  SQRT: {types: [float32]}
  SQUARE: {types: [float32]}
  SQUARED_DIFFERENCE: {types: [float32, int8, int16, int32], max_rank: 4}
  SQUEEZE:
  STRIDED_SLICE:
    types: [float32, int8, int16, int32, bool]
    max_rank: 4
    constant_inputs: [1, 2, 3]
    options: {ellipsis_mask: 0, new_axis_mask: 0, offset: false}
    without: [short_bounds]
  SUB: {types: [float32, int8, int16, int32], max_rank: 5}
  SUM: {types: [float32, int8, int16]}
  SVDF: {types: [float32, int8], required_inputs: [3]}
  TANH: {types: [float32, int8, int16]}
  TRANSPOSE:
    types: [float32, int8, int16]
    max_rank: 5
    constant_inputs: [1]
    without: [negative_axes]
    also: [{kernels: *cmsis, for: [int8], max_rank: 4}]
  TRANSPOSE_CONV:
    types: [float32, int8, int16*int8]
    also:
      - {for: [int16*int8], input_types: {3: [int16, int64]}}
      - {kernels: *cmsis, without: [quantized_activation]}
      - {kernels: *cmsis, for: [int8], without: [uneven_scatter]}
      - {kernels: *cmsis, for: [int16*int8], required_inputs: [3]}
  UNIDIRECTIONAL_SEQUENCE_LSTM:
    types: [float32, int8, int16*int8]
    required_inputs: [1, 5, 12]
    absent_inputs: [9, 10, 11, 16, 17, 20, 21, 22, 23]
    options: {fused_activation_function: TANH}
    also:
      - {kernels: *cmsis, constant_inputs: [1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14, 15]}
      # It starts each call from zero.
      - {kernels: *cmsis, for: [int8, int16*int8], without: [state]}
  UNPACK: {types: [float32, int8, int16, int32]}
  VAR_HANDLE:
  WHILE:
  ZEROS_LIKE: {types: [float32, int8, int32, int64]}
  "CUSTOM:CIRCULAR_BUFFER":
  "CUSTOM:SignalDelay":
  "CUSTOM:SignalEnergy":
  "CUSTOM:SignalFftAutoScale":
  "CUSTOM:SignalFilterBank":
  "CUSTOM:SignalFilterBankLog":
  "CUSTOM:SignalFilterBankSpectralSubtraction":
  "CUSTOM:SignalFilterBankSquareRoot":
  "CUSTOM:SignalFramer":
  "CUSTOM:SignalIrfft":
  "CUSTOM:SignalOverlapAdd":
  "CUSTOM:SignalPCAN":
  "CUSTOM:SignalRfft":
  "CUSTOM:SignalStacker":
  "CUSTOM:SignalWindow":
  "CUSTOM:TFLM_DECODE":
  "CUSTOM:TFLite_Detection_PostProcess": {types: [float32]}
  "CUSTOM:ethos-u":
