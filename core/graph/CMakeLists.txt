find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
tflpipe_core_part(graph Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json PkgConfig::xxhash)
# Its loops over whole tensors are vectorised only with both options.
set_source_files_properties(array_conversion.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
