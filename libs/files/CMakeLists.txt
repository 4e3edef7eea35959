pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
tflpipe_private_library(files PkgConfig::xxhash)
