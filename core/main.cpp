#include "tflpipe/pipeline.h"

int main(int argc, char** argv) { return tflpipe::run_command_line(argc, argv); }
