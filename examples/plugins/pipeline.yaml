description: The three example plugins, after the usual optimisations
plugins: [./build/libswish.so, ./build/libdead_channels.so, ./build/liblayer_table.so]
steps:
  - include: optimize
  - fuse-swish
  - find-dead-channels: {threshold: 0.001}
  - export-layer-table
verify: {require: passed}
