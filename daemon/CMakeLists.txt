find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS filesystem)
find_package(SQLite3 REQUIRED)

tflpipe_sources(sources .)
add_executable(tflpiped ${sources})
tflpipe_join_sources(tflpiped)
target_include_directories(tflpiped PRIVATE .)
target_link_libraries(tflpiped PRIVATE
  tflpipe core_commands tflpipe_commands core_view tflpipe_view Boost::filesystem fmt::fmt spdlog::spdlog SQLite::SQLite3
  Threads::Threads)
# The daemon's time goes into system calls, and its libraries are slow to compile at -O2.
target_compile_options(tflpiped PRIVATE $<$<CONFIG:Release>:-O1>)
install(TARGETS tflpiped RUNTIME DESTINATION bin)
tflpipe_ship_data(web/page daemon)
install(FILES tflpipe.service DESTINATION lib/systemd/system)
