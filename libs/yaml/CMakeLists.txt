pkg_check_modules(yaml_cpp REQUIRED IMPORTED_TARGET GLOBAL yaml-cpp)
tflpipe_private_library(yaml tflpipe_files Boost::headers PkgConfig::yaml_cpp)
