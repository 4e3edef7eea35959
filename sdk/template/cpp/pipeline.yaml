description: The usual optimisations, then @PASS@
plugins: [./build/lib@NAME@.so]
steps:
  - include: optimize
  - "@PASS@"
