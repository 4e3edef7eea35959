description: Optimise and lower for the TinyMaix runtime, then write <stem>.tmdl and its C header
params:
  type:
    help: The runtime's TM_MDL_TYPE, one of int8, fp32, fp16, fp8_143 or fp8_152; by default the model's own
    default: null
  dequantize_output:
    help: Have the runtime give the output as float32
    default: true
  big_endian:
    help: Write the file for a big-endian processor
    default: false
  fast_scale:
    help: Write an int8 file for a runtime that is built with TM_FASTSCALE
    default: false
  compatible:
    help: Rewrite nothing, and write byte for byte what TinyMaix's own converter would, faults included
    default: false
  shapes:
    help: "New shapes by input, such as {image: [1,96,96,3]}"
    default: null
  dequantize:
    help: Make a quantised model float32 first, for one of the float types
    default: false
steps:
  - set-input-shape:
      shapes: ${shapes}
    when: ${shapes}
  - quantize:
      mode: float32
    when: ${dequantize}
  - uint8-to-int8:
    unless: ${compatible}
  - include: optimize
    unless: ${compatible}
  - lower-tinymaix:
      type: ${type}
      # An activation of its own costs a layer. A dense layer that has one is better made a convolution.
      disable: [unfuse-activation]
    unless: ${compatible}
  - export-tinymaix:
      type: ${type}
      dequantize_output: ${dequantize_output}
      big_endian: ${big_endian}
      fast_scale: ${fast_scale}
      compatible: ${compatible}
