description: An old uint8 model in int8, which TFLite Micro needs; needs no data
params:
  io:
    help: The new type of the uint8 inputs and outputs, one of int8, uint8 or float32
    default: int8
steps:
  - include: optimize
  - uint8-to-int8:
      io: ${io}
  - fuse-quantized
