description: Make a model float32 and lower it for MACE Micro, then write <stem>.mace and its kernel array
params:
  shapes:
    help: "New shapes by input, such as {image: [1,96,96,3]}"
    default: null
steps:
  - set-input-shape:
      shapes: ${shapes}
    when: ${shapes}
  - include: float32
  - lower-mace
  - export-mace
