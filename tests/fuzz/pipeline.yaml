description: What the model target runs, with little enough memory for many runs a second
steps:
  - include: optimize
verify: {memory: 4MiB}
