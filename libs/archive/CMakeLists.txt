pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
tflpipe_private_library(archive PkgConfig::libarchive)
