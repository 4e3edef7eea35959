# What the delegate lacked then. Apps ship the runtime that they were built with, so `optimize` allows for both.
description: The XNNPACK delegate of TensorFlow Lite 2.19
extends: xnnpack
operators:
  BATCH_MATMUL: {types: [float32, float32*int8]}
  COS: false
  EXP: false
  EXPAND_DIMS: false
  FULLY_CONNECTED: {constant_inputs: [1, 2]}
  GELU: {options: {approximate: false}}
  LOG: false
  REDUCE_MAX: false
  REDUCE_MIN: false
  SIN: false
