pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET GLOBAL stb)
tflpipe_core_part(data tflpipe_files PkgConfig::libarchive PkgConfig::stb)
