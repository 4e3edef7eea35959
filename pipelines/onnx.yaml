description: Optimise, then write <stem>.onnx for ONNX Runtime, TVM, TensorRT or an NPU compiler
params:
  shapes:
    help: "New shapes by input, such as {image: [1,96,96,3]}; without it, unknown sizes stay unknown"
    default: null
  io_layout:
    help: The order of the axes of 4-D inputs and outputs, nhwc or nchw
    default: nhwc
  weight_type:
    help: How int8 weights are stored, as uint8 (right on every CPU in ONNX Runtime) or as int8
    default: null
  dynamic_range:
    help: Whether float data that meets int8 weights is rounded, as LiteRT does, or stays float
    default: rounded
steps:
  - set-input-shape:
      shapes: ${shapes}
    when: ${shapes}
  - include: optimize
  - export-onnx:
      io_layout: ${io_layout}
      weight_type: ${weight_type}
      dynamic_range: ${dynamic_range}
