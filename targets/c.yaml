# What `compile-c` has kernels for.
description: Plain C, as the pipeline c writes it
dynamic_shapes: refused
refused_types: [string]
defaults: {without: [block_scales]}
operators:
  AVERAGE_POOL_2D: &pool {types: [float32, int8, int16], without: [requantizing]}
  CONV_2D: &layer {types: [float32, int8, int8*int4, int16*int8, int16*int4]}
  DEPTHWISE_CONV_2D: *layer
  EXPAND_DIMS:
  FULLY_CONNECTED: *layer
  L2_POOL_2D: {types: [float32]}
  MAX_POOL_2D: *pool
  RESHAPE:
  SQUEEZE:
  ADD: {types: [float32, int8, int16]}
  SOFTMAX: {types: [float32, int8, int8>int16, int16]}
