#include "reader/session.h"

#include <fmt/core.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx.pb.h>

#include <algorithm>

#include "support/cancellation.h"
#include "verify/comparison.h"
#include "verify/eval/limits.h"

namespace tflpipe::onnx::reader {
namespace {

constexpr std::size_t for_ever = SIZE_MAX;

/// Parses a message but for one field, whose values it returns as views. Protobuf would copy all weights.
std::vector<Bytes> parse_without(int field, const Bytes& bytes, google::protobuf::MessageLite& message) {
  using google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  std::vector<Bytes> views;
  std::string rest;
  for (int start = 0; start < std::ssize(bytes); start = stream.CurrentPosition()) {
    const std::uint32_t tag = stream.ReadTag();
    int length = 0;
    if (tag == WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED)) {
      require(stream.ReadVarintSizeAsInt(&length) && stream.Skip(length), "it is cut short");
      views.push_back(bytes.slice(stream.CurrentPosition() - length, length));
    } else {
      require(WireFormatLite::SkipField(&stream, tag), "it is no ONNX file");
      rest += bytes.text().substr(start, stream.CurrentPosition() - start);
    }
  }
  require(message.ParseFromString(rest), "it is no ONNX file");
  return views;
}

TensorType declared_type(const ::onnx::ValueInfoProto& info) {
  const auto& type = info.type().tensor_type();
  std::vector<Dim> dims;
  for (const auto& dim : type.shape().dim()) dims.push_back(dim.has_dim_value() ? Dim(dim.dim_value()) : Dim(1, true));
  return {dtype_numbered(type.elem_type()), type.has_shape() ? Shape(dims) : Shape::unranked()};
}

Value attribute_value(const ::onnx::AttributeProto& attribute) {
  switch (attribute.type()) {
    case ::onnx::AttributeProto::INT: return attribute.i();
    case ::onnx::AttributeProto::FLOAT: return attribute.f();
    case ::onnx::AttributeProto::STRING: return attribute.s();
    case ::onnx::AttributeProto::INTS: return Integers(attribute.ints().begin(), attribute.ints().end());
    default: throw ModelError(fmt::format("the attribute '{}' has an unknown type", printable(attribute.name())));
  }
}

void require_declared(const Array& value, const TensorType& type) {
  if (value && fits(value, type)) return;
  throw ModelError(fmt::format("an input or output is declared as {}, but is {}", to_string(type),
                               to_string(TensorType{value.dtype(), value.shape()})));
}

bool is_true(const Array& condition) {
  require(condition.size() == 1, "a condition must be one value");
  return condition.view<bool>()[0];
}

}  // namespace

Session::Session(const Bytes& file) {
  for (const auto family : {elementwise_kernels, movement_kernels, axis_kernels, layer_kernels})
    kernels_.merge(family());
  ::onnx::ModelProto model;
  const std::vector<Bytes> graphs = parse_without(::onnx::ModelProto::kGraphFieldNumber, file, model);
  require(model.opset_import_size() == 1 && model.opset_import(0).version() == 17, "it is not of opset 17");
  require(graphs.size() == 1, "it must have one main graph");
  ::onnx::GraphProto graph;
  for (const Bytes& tensor : parse_without(::onnx::GraphProto::kInitializerFieldNumber, graphs[0], graph))
    load_constant(tensor);
  main_ = load(graph, true);
}

void Session::load_constant(const Bytes& message) {
  ::onnx::TensorProto tensor;
  const std::vector<Bytes> raw = parse_without(::onnx::TensorProto::kRawDataFieldNumber, message, tensor);
  const TensorType type{dtype_numbered(tensor.data_type()),
                        Shape::of(Integers(tensor.dims().begin(), tensor.dims().end()))};
  const Slot slot = define(tensor.name());
  needed_until_[slot] = for_ever;
  if (type.dtype == DType::String) {
    values_[slot] = Array::from_strings(
        type.shape, std::vector<std::string>(tensor.string_data().begin(), tensor.string_data().end()));
    return;
  }
  require(raw.size() == 1 && std::ssize(raw[0]) == type.byte_size(), "a constant's bytes do not fit its shape");
  values_[slot] = {type.dtype, type.shape, raw[0]};
}

Session::Slot Session::define(const std::string& name) {
  if (!slots_.emplace(name, values_.size()).second)
    throw ModelError(fmt::format("two values are called '{}'", printable(name)));
  values_.emplace_back();
  needed_until_.push_back(main_steps_);
  return values_.size() - 1;
}

Session::Slot Session::read(const std::string& name) {
  const auto found = slots_.find(name);
  if (found == slots_.end()) throw ModelError(fmt::format("'{}' is read before anything gives it", printable(name)));
  needed_until_[found->second] = std::max(needed_until_[found->second], main_steps_);
  return found->second;
}

Session::Program Session::load(const ::onnx::GraphProto& graph, bool is_main) {
  Program program;
  for (const auto& input : graph.input()) program.inputs.push_back({define(input.name()), declared_type(input)});
  for (const auto& node : graph.node()) {
    Step step{node.op_type(), node.name()};
    for (const std::string& name : node.input()) step.inputs.push_back(read(name));
    for (const auto& attribute : node.attribute()) {
      if (attribute.has_g()) step.bodies[attribute.name()] = std::make_shared<Program>(load(attribute.g(), false));
      else step.attributes.set(attribute.name(), attribute_value(attribute));
    }
    for (const std::string& name : node.output()) step.outputs.push_back(define(name));
    // What only prepares weights is done once.
    if (is_main && step.bodies.empty() &&
        std::ranges::all_of(step.inputs, [&](Slot slot) { return slot == 0 || values_[slot]; })) {
      execute(step);
      for (const Slot slot : step.outputs) needed_until_[slot] = for_ever;
      continue;
    }
    program.steps.push_back(std::move(step));
    if (is_main) ++main_steps_;
  }
  for (const auto& output : graph.output()) program.outputs.push_back({read(output.name()), declared_type(output)});
  return program;
}

std::vector<Array> Session::run(const std::vector<Array>& inputs, const std::vector<std::string>& also) {
  // These are then needed after the last step, as the outputs are.
  std::vector<Slot> wanted;
  wanted.reserve(also.size());
  for (const std::string& name : also) wanted.push_back(read(name));
  std::vector<Array> results = call(main_, inputs);
  for (const Slot slot : wanted) results.push_back(values_[slot]);
  return results;
}

std::vector<Array> Session::call(const Program& program, const std::vector<Array>& inputs) {
  require(inputs.size() == program.inputs.size(), "a graph takes other inputs than it is given");
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    require_declared(inputs[index], program.inputs[index].type);
    values_[program.inputs[index].slot] = inputs[index];
  }
  for (std::size_t index = 0; index < program.steps.size(); ++index) {
    execute(program.steps[index]);
    for (const Slot slot : program.steps[index].inputs) {
      if (&program == &main_ && needed_until_[slot] == index) values_[slot] = {};
    }
  }
  std::vector<Array> outputs;
  for (const Declared& output : program.outputs)
    require_declared(outputs.emplace_back(values_[output.slot]), output.type);
  return outputs;
}

void Session::execute(const Step& step) {
  stop_if_cancelled();
  Operands in{{}, step.attributes, step.outputs.size()};
  for (const Slot slot : step.inputs) in.inputs.push_back(values_[slot]);
  try {
    std::vector<Array> results = compute(step, in);
    require(results.size() == step.outputs.size(), "it has another number of results");
    for (std::size_t index = 0; index < results.size(); ++index)
      values_[step.outputs[index]] = std::move(results[index]);
  } catch (const ModelError& error) {
    throw ModelError(fmt::format("node '{}': {}", printable(step.name), error.what()));
  } catch (const std::out_of_range&) {
    throw ModelError(fmt::format("node '{}' is unknown, or lacks an attribute or a part of one", printable(step.name)));
  }
}

std::vector<Array> Session::compute(const Step& step, const Operands& in) {
  if (step.type == "If") return call(*step.bodies.at(is_true(in[0]) ? "then_branch" : "else_branch"), {});
  if (step.type == "Loop") return loop(*step.bodies.at("body"), in);
  if (step.type == "Scan") return scan(*step.bodies.at("body"), in);
  return kernels_.at(step.type)(in).arrays;
}

// The body takes the round's number, the condition and the carried values, and gives the last two again.
std::vector<Array> Session::loop(const Program& body, const Operands& in) {
  require(!in.has(0) && in.has(1), "it must end by its condition alone");
  std::vector<Array> carried(in.inputs.begin() + 1, in.inputs.end());
  for (std::int64_t round = 0; is_true(carried.at(0)); ++round) {
    require(round <= eval::limits::loop_iterations, "it does not end");
    carried.insert(carried.begin(), packed(DType::Int64, {}, Integers{round}));
    carried = call(body, carried);
  }
  return {carried.begin() + 1, carried.end()};
}

// The body takes the states and an entry of each sequence, and gives the states and an entry of each result.
std::vector<Array> Session::scan(const Program& body, const Operands& in) {
  const std::size_t sequence_count = in.integer("num_scan_inputs", 0);
  require(sequence_count > 0 && sequence_count <= in.inputs.size(), "it has no sequences");
  const std::size_t state_count = in.inputs.size() - sequence_count;
  const std::int64_t length = in[state_count].shape()[0];
  const auto place = [&](const char* directions, std::size_t index, std::int64_t time) {
    return in.integers(directions, Integers(index + 1)).at(index) == 0 ? time : length - 1 - time;
  };
  std::vector<Array> values = in.inputs;
  std::map<std::size_t, std::vector<Array>> entries;
  for (std::int64_t time = 0; time < length; ++time) {
    values.resize(state_count);
    for (std::size_t index = 0; index < sequence_count; ++index) {
      const Array& whole = in[state_count + index];
      values.push_back(whole.gathered(0, sequence(1, place("scan_input_directions", index, time)))
                           .reshaped(whole.shape().without(0)));
    }
    values = call(body, values);
    for (std::size_t index = 0; state_count + index < values.size(); ++index) {
      const Array& entry = values[state_count + index];
      entries[index].resize(length);
      entries[index][place("scan_output_directions", index, time)] = entry.reshaped(entry.shape().inserted(0, 1));
    }
  }
  values.resize(state_count);
  for (const auto& [index, parts] : entries) values.push_back(Array::concatenated(parts, 0));
  return values;
}

}  // namespace tflpipe::onnx::reader
