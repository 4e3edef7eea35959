description: Fewer and faster operators that compute the same, behind the same interface
params:
  disable:
    help: Rewrites to switch off, by the names that --explain shows
    default: null
  max_growth:
    help: The most that folding one operator may add to the file
    default: null
  target:
    help: The only runtime that the result must suit, such as tflite-micro, xnnpack, gpu or litert, or a profile
    default: null
  lossy:
    help: Also apply the rules that change results, such as dropping a QUANTIZE and DEQUANTIZE pair
    default: false
steps:
  - optimize:
      disable: ${disable}
      max_growth: ${max_growth}
      target: ${target}
  - approximate:
      disable: ${disable}
      max_growth: ${max_growth}
      target: ${target}
    when: ${lossy}
