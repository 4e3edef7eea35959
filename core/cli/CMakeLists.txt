tflpipe_core_part(cli
  tflpipe_commands tflpipe_targets tflpipe_files tflpipe_placement tflpipe_yaml spdlog::spdlog Threads::Threads)
