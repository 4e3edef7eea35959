tflpipe_floor(cli OUTSIDE_ENGINE ON view commands LIBRARIES spdlog::spdlog Threads::Threads)

add_executable(tflpipe_program)
target_link_libraries(tflpipe_program PRIVATE core_cli core_commands core_view tflpipe)
set_target_properties(tflpipe_program PROPERTIES OUTPUT_NAME tflpipe EXPORT_NAME program)
