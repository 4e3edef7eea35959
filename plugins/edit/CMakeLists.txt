pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
tflpipe_shipped_plugin(edit tflpipe_files PkgConfig::libarchive)
