pkg_check_modules(stb REQUIRED IMPORTED_TARGET GLOBAL stb)
tflpipe_core_part(data tflpipe_archive tflpipe_files PkgConfig::stb)
