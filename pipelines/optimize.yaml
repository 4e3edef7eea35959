description: Fewer and faster operators that compute the same, behind the same interface
params:
  disable:
    help: Rewrites to switch off, by the names that --explain shows
    default: null
  max_growth:
    help: The most that folding one operator may add to the file
    default: null
  lossy:
    help: Also apply the rules that change results, such as dropping a QUANTIZE and DEQUANTIZE pair
    default: false
steps:
  - optimize:
      disable: ${disable}
      max_growth: ${max_growth}
  - approximate:
      disable: ${disable}
      max_growth: ${max_growth}
    when: ${lossy}
