#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "reader/kernel.h"

namespace onnx {
class GraphProto;
}

namespace tflpipe::onnx::reader {

/// Runs a `.onnx` file from its bytes. Everything throws ModelError if the file is malformed.
class Session {
 public:
  explicit Session(const Bytes& file);

  /// Gives the outputs, and then the values of the main graph that `also` names.
  std::vector<Array> run(const std::vector<Array>& inputs, const std::vector<std::string>& also = {});

 private:
  /// Each name has a slot for its value. An absent input has the first, which stays empty.
  using Slot = std::size_t;
  struct Declared {
    Slot slot;
    TensorType type;
  };
  struct Step;
  struct Program {
    std::vector<Declared> inputs;
    std::vector<Declared> outputs;
    std::vector<Step> steps;
  };
  struct Step {
    std::string type;
    std::string name;
    std::vector<Slot> inputs{};
    std::vector<Slot> outputs{};
    Value attributes{};
    std::map<std::string, std::shared_ptr<Program>> bodies{};
  };

  void load_constant(const Bytes& message);
  Program load(const ::onnx::GraphProto& graph, bool is_main);
  Slot define(const std::string& name);
  Slot read(const std::string& name);

  std::vector<Array> call(const Program& program, const std::vector<Array>& inputs);
  void execute(const Step& step);
  std::vector<Array> compute(const Step& step, const Operands& in);
  std::vector<Array> loop(const Program& body, const Operands& in);
  std::vector<Array> scan(const Program& body, const Operands& in);

  Kernels kernels_;
  std::unordered_map<std::string, Slot> slots_{{"", 0}};
  std::vector<Array> values_{Array()};
  /// By slot, the last step of the main graph that reads the value.
  std::vector<std::size_t> needed_until_{0};
  std::size_t main_steps_ = 0;
  Program main_;
};

}  // namespace tflpipe::onnx::reader
