description: The usual optimisations, then @PASS@
plugins: [./plugin.py]
steps:
  - include: optimize
  - "@PASS@"
