description: A model and a C header for stock TFLite Micro, in as little RAM as asked
params:
  ram:
    help: The arena's size, such as 256KiB, or min; without it memory is planned but no layer is tiled
    default: null
  max_extra_macs:
    help: The share by which tiles may raise the model's MACs; 5% unless given
    default: null
  overlap:
    help: Let convolutions write over input that they have read; for the reference kernels only
    default: false
  kernels:
    help: What the firmware's runtime is built with, one of reference, cmsis-nn or cmsis-nn-helium; unless given, the result holds for all
    default: null
  margin:
    help: Bytes to add to the predicted arena
    default: null
  calibration:
    help: Typical inputs, as a .npy or .npz file or a folder of pictures, to quantise to int8 first
    default: null
  mean:
    help: Calibration pictures become (pixel - mean) / std; the mean is 0 unless given
    default: null
  std:
    help: The std of (pixel - mean) / std; 255 unless given
    default: null
  io:
    help: The type of a quantised model's inputs and outputs; int8 takes a quarter of the RAM of float32
    default: null
  name:
    help: What the header's identifiers start with; by default the file's name
    default: null
steps:
  - include: optimize
    with:
      target: tflite-micro
  # Some layers that are slow in float32 are the fast form in int8.
  - fuse:
    when: ${calibration}
  - uint8-to-int8:
      io: uint8
  - fuse-quantized
  - quantize:
      mode: int8
      calibration: ${calibration}
      mean: ${mean}
      std: ${std}
      io: ${io}
    when: ${calibration}
  - set-io-type:
      input: ${io}
      output: ${io}
    when: ${io}
    unless: ${calibration}
  - legalize:
      target: tflite-micro
      kernels: ${kernels}
  - check-target:
      target: tflite-micro
      kernels: ${kernels}
  - plan-memory:
      overlap: ${overlap}
      kernels: ${kernels}
      margin: ${margin}
    unless: ${ram}
  - fit-memory:
      ram: ${ram}
      max_extra_macs: ${max_extra_macs}
      overlap: ${overlap}
      kernels: ${kernels}
      margin: ${margin}
    when: ${ram}
  - export-c:
      name: ${name}
      kernels: ${kernels}
      margin: ${margin}
