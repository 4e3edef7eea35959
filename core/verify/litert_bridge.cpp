#include "verify/litert_bridge.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "support/files/child.h"
#include "support/files/descriptor.h"
#include "support/files/read.h"
#include "support/files/scratch_folder.h"
#include "tflpipe/format.h"
#include "tflpipe/installation.h"
#include "tflpipe/samples.h"
#include "verify/trial.h"

namespace tflpipe::litert {
namespace {

// A private folder through which the script gets its request and gives its answer.
class Exchange : public files::ScratchFolder {
 public:
  Value ask(const Value& request) const {
    put("request.json", to_json(request));
    const std::string python = files::python_program();
    const int status = run_script(python);
    const std::string log = printable(last_line(files::read_file(path("log")).text()));
    if (WIFSIGNALED(status))
      return Value::Map{{"refusal", fmt::format("it crashed ({}): {}", strsignal(WTERMSIG(status)), log)},
                        {"runtime", "LiteRT"}};
    if (WEXITSTATUS(status) != 0) throw Error(fmt::format("{} could not ask LiteRT: {}", printable(python), log));
    return parse_json(files::read_file(path("answer.json")).text());
  }

 private:
  static std::string_view last_line(std::string_view text) {
    text = text.substr(0, text.find_last_not_of('\n') + 1);
    return text.substr(text.rfind('\n') + 1);
  }

  int run_script(const std::string& python) const {
    const files::Descriptor nothing("/dev/null", O_RDONLY);
    const files::Descriptor log(path("log"), O_WRONLY | O_CREAT);
    try {
      return files::run_child({python, data_folder() + "/bridge/litert_bridge.py", path()},
                              {nothing.number(), log.number(), log.number()});
    } catch (const files::FileError& error) {
      throw Error(std::string(error.what()) + "; set TFLPIPE_PYTHON to a Python that has LiteRT or TensorFlow");
    }
  }
};

// The signature's name for each of `ports`.
Value::List names_for(const std::vector<Tensor>& ports, const std::vector<Signature::Entry>& entries) {
  Value::List names;
  for (const Tensor port : ports) {
    const auto entry = std::ranges::find(entries, port, &Signature::Entry::tensor);
    names.push_back(entry == entries.end() ? Value{} : Value(entry->name));
  }
  return names;
}

Value describe_call(Graph graph) {
  if (graph == graph.model().main()) return Value::Map{};
  const std::vector<Signature> signatures = graph.model().signatures();
  const Signature& signature = *std::ranges::find(signatures, graph, &Signature::graph);
  return Value::Map{{"signature", signature.key},
                    {"inputs", names_for(graph.inputs(), signature.inputs)},
                    {"outputs", names_for(graph.outputs(), signature.outputs)}};
}

void add_arrays(std::size_t call, const std::vector<Array>& values, std::vector<NamedArray>& arrays) {
  for (std::size_t index = 0; index < values.size(); ++index)
    arrays.push_back({fmt::format("{}_{}", call, index), values[index]});
}

}  // namespace

Outputs run(const Bytes& file, const std::vector<Call>& calls) {
  const Exchange exchange;
  std::vector<NamedArray> inputs;
  Value::List described;
  for (const Call& call : calls) {
    add_arrays(described.size(), call.inputs, inputs);
    described.push_back(describe_call(call.graph));
  }
  exchange.put("0.tflite", file.text());
  exchange.put("inputs.npz", write_npz(inputs).text());
  const Value answer = exchange.ask(Value::Map{{"task", "run"}, {"calls", described}});

  Outputs outputs{.runtime = answer["runtime"].as_string()};
  if (!answer["refusal"].is_null()) {
    outputs.refusal = printable(answer["refusal"].as_string());
    return outputs;
  }
  for (const Call& call : calls) outputs.calls.emplace_back(call.graph.outputs().size());
  for (NamedArray& output : read_arrays(exchange.path("outputs.npz"))) {
    if (output.name == "none") continue;
    outputs.calls.at(std::stoul(output.name)).at(std::stoul(output.name.substr(output.name.find('_') + 1))) =
        std::move(output.array);
  }
  return outputs;
}

Latency time(const std::vector<Bytes>& files) {
  const Exchange exchange;
  std::vector<NamedArray> inputs;
  for (std::size_t index = 0; index < files.size(); ++index) {
    exchange.put(fmt::format("{}.tflite", index), files[index].text());
    add_arrays(index, seeded_inputs(read_tflite(files[index]).main(), 0), inputs);
  }
  exchange.put("inputs.npz", write_npz(inputs).text());
  const Value answer = exchange.ask(Value::Map{{"task", "time"}, {"models", files.size()}});
  Latency latency{answer["runtime"].as_string(), {}};
  if (!answer["refusal"].is_null())
    throw ModelError(
        printable(fmt::format("{} cannot run a model: {}", latency.runtime, answer["refusal"].as_string())));
  for (const Value& milliseconds : answer["milliseconds"].as_list())
    latency.milliseconds.push_back(milliseconds.as_real());
  return latency;
}

}  // namespace tflpipe::litert
