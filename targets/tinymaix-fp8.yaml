# These builds have RELU6, but cannot add two tensors, which a maximum needs too.
description: TinyMaix in fp8_143 or fp8_152
extends: tinymaix
operators:
  ADD: &with_constant
    without: [computed_operands, uneven_operands]
    also: &clamps [{without: [relu_n1_to_1]}]
  CONV_2D: {also: *clamps}
  DEPTHWISE_CONV_2D: {also: *clamps}
  MAX_POOL_2D: false
  MUL: *with_constant
  RELU6: {also: []}
  SUB: *with_constant
