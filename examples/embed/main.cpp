// The engine as a library: embed IN.tflite OUT.tflite

#include <tflpipe/pipeline.h>

#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const tflpipe::RunResult result = tflpipe::Pipeline::load("optimize").run_file(argv[1]);
  if (result.exit_status != 0) {
    std::cerr << result.report["error"].as_string() << '\n';
    return result.exit_status;
  }
  std::cout << result.report["before"]["ops"].as_int() << " -> " << result.report["after"]["ops"].as_int()
            << " operators\n";
  return std::ofstream(argv[2], std::ios::binary) << result.model.text() << std::flush ? 0 : 1;
}
