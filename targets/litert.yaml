# Give `release` to hold a model to the operator versions of an older runtime.
description: LiteRT or TensorFlow Lite on the CPU, with its built-in operators
sparse_weights: true
operators:
  "*":
  "CUSTOM:AudioSpectrogram":
  "CUSTOM:Mfcc":
  "CUSTOM:NumericVerify":
  "CUSTOM:TFLite_Detection_PostProcess":
