find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS filesystem)
find_package(CLI11 CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)

tflpipe_sources(sources .)
add_executable(tflpiped ${sources})
target_include_directories(tflpiped PRIVATE .)
target_link_libraries(tflpiped PRIVATE
  tflpipe tflpipe_files tflpipe_yaml Boost::filesystem CLI11::CLI11 fmt::fmt spdlog::spdlog SQLite::SQLite3
  Threads::Threads)
# The daemon's time goes into system calls, and its libraries are slow to compile at -O2.
target_compile_options(tflpiped PRIVATE $<$<CONFIG:Release>:-O1>)
install(TARGETS tflpiped RUNTIME DESTINATION bin)
tflpipe_ship_data(web/page daemon)

# The unit names the program by its full path, which `cmake --install --prefix` may still change.
install(CODE "configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/tflpipe.service.in\"
                             \"${CMAKE_CURRENT_BINARY_DIR}/tflpipe.service\" @ONLY)")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tflpipe.service DESTINATION lib/systemd/system)
