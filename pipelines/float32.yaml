description: A quantised or half-precision model back in float32, inputs and outputs included
steps:
  - include: optimize
  - quantize:
      mode: float32
  # Float arithmetic allows what scales stood in the way of.
  - include: optimize
