#include "format/text/parse.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "format/text/literals.h"
#include "format/text/scanner.h"
#include "format/tflite/option_check.h"
#include "ir/storage.h"
#include "ops/result_types.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"

namespace tflpipe::text {
namespace {

using Kind = Token::Kind;

/// `%label` or `%label"name"`, left of an `=`.
struct Definition {
  Token label;
  std::string name;
};

std::vector<std::string> operator_words() {
  std::vector<std::string> words{"input", "const", "variable", "tensor", "output", "graph", "signature"};
  for (int code = 0; parse_op_code(to_string(static_cast<OpCode>(code))); ++code) {
    words.push_back(operator_word(static_cast<OpCode>(code)));
  }
  return words;
}

/// `given` as the kind of value that the option holds, which `unset` shows.
Value as_option(const std::string& name, const Value& given, const Value& unset) {
  using ValueKind = Value::Kind;
  if (unset.is_null() || given.kind() == unset.kind()) return given;
  if (unset.kind() == ValueKind::Real && given.kind() == ValueKind::Int) return given.as_real();
  if (unset.kind() == ValueKind::List && given.kind() == ValueKind::Map) {
    const Bytes flexbuffer = write_flexbuffer(given);
    Value::List bytes;
    for (const std::byte byte : flexbuffer.span()) bytes.emplace_back(std::to_integer<int>(byte));
    return bytes;
  }
  throw Error(fmt::format("option '{}' takes a value like {}, not {}", name, format_value(unset), format_value(given)));
}

void set_options(Op op, const Value::Map& given) {
  const Value known = all_options(op);
  Attributes attributes;
  for (const auto& [name, value] : given) {
    std::vector<std::string> names;
    if (!known.is_null()) {
      for (const auto& entry : known.as_map()) names.push_back(entry.first);
    }
    if (std::ranges::find(names, name) == names.end()) {
      throw Error(fmt::format("{} has no option '{}'{}", op.kind(), printable(name), did_you_mean(name, names)));
    }
    attributes.set(name, as_option(name, value, known[name]));
  }
  op.set_attributes(std::move(attributes));
  tflite::check_options(op);
}

void infer_result_types(Op op) {
  const auto ask_for_types = [&] {
    return Error(fmt::format("the result types of {} do not follow from its operands; write them after ':'",
                             printable(op.kind())));
  };
  for (int index = 0; index < op.output_count(); ++index) {
    const std::optional<TensorType> encoding = result_encoding(op, index);
    if (!encoding) throw ask_for_types();
    op.output(index).set_type(encoding->with_shape(op.is(OpCode::While) ? op.input(index).shape() : Shape()));
  }
  // A loop's subgraphs may come later in the text.
  if (op.is_any({OpCode::VarHandle, OpCode::While})) return;
  const auto shapes = output_shapes(op);
  if (!shapes) throw ask_for_types();
  if (std::ssize(*shapes) != op.output_count()) {
    throw Error(fmt::format("this {} has {} results, not {}", op.kind(), shapes->size(), op.output_count()));
  }
  for (int index = 0; index < op.output_count(); ++index) op.output(index).set_shape((*shapes)[index]);
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view file_name, int first_line) : scanner_(text, file_name, first_line) {}

  ParsedText parse() && {
    add_graphs();
    graph_ = result_.model.main();
    while (!scanner_.at(Kind::End)) {
      if (!scanner_.at(Kind::LineEnd)) located(scanner_.peek(), [&] { statement(); });
      if (!scanner_.at(Kind::End)) scanner_.expect(Kind::LineEnd, "the end of the line");
    }
    located(scanner_.peek(), [&] {
      result_.model.set_signatures(signatures_);
      result_.model.check();
    });
    return std::move(result_);
  }

 private:
  /// Runs `step`, and gives a place in the text to what the graph throws.
  template <class Step>
  void located(const Token& place, const Step& step) const {
    try {
      step();
    } catch (const SyntaxError&) {
      throw;
    } catch (const Error& error) {
      scanner_.fail(place, error.what());
    }
  }

  /// Operators name graphs that come later, so all exist from the start.
  void add_graphs() {
    const std::vector<Token>& tokens = scanner_.tokens();
    for (std::size_t index = 0; index + 1 < tokens.size(); ++index) {
      const bool starts_line = index == 0 || tokens[index - 1].kind == Kind::LineEnd;
      if (starts_line && tokens[index].kind == Kind::Word && tokens[index].text == "graph" &&
          tokens[index + 1].text != "0") {
        result_.model.add_graph();
      }
    }
  }

  void statement() {
    if (scanner_.accept("graph")) return start_graph();
    if (scanner_.accept("signature")) return signature();
    if (scanner_.accept("output")) {
      for (const Tensor tensor : present_operands()) graph_.add_output(tensor);
      return;
    }
    if (scanner_.accept("input")) {
      for (const Tensor tensor : present_operands()) graph_.add_input(tensor);
      return;
    }
    const std::vector<Definition> definitions = read_definitions();
    if (scanner_.at("input") || scanner_.at("const") || scanner_.at("variable") || scanner_.at("tensor")) {
      if (definitions.size() != 1) scanner_.fail(scanner_.peek(), "this declares one tensor, as in %x = const f32[8]");
      return declaration(definitions.front());
    }
    operation(definitions);
  }

  void start_graph() {
    const Token& place = scanner_.peek();
    const std::int64_t number = scanner_.integer();
    if (number != 0 || graph_number_ != 0 || !labels_.empty()) ++graph_number_;
    if (number != graph_number_) scanner_.fail(place, fmt::format("the next graph is number {}", graph_number_));
    graph_ = result_.model.graph(graph_number_);
    if (scanner_.at(Kind::String)) graph_.set_name(scanner_.take().text);
    labels_.clear();
  }

  void signature() {
    Signature signature{scanner_.expect(Kind::String, "the signature's key in quotes").text, graph_, {}, {}};
    for (const auto& [word, entries] : {std::pair{"inputs", &signature.inputs}, {"outputs", &signature.outputs}}) {
      scanner_.expect(word);
      scanner_.list("(", ")", [&, side = entries] {
        const Token& name = scanner_.at(Kind::String) ? scanner_.take() : scanner_.expect(Kind::Word, "a name");
        scanner_.expect("=");
        side->push_back({name.text, labelled()});
      });
    }
    signatures_.push_back(std::move(signature));
  }

  std::vector<Definition> read_definitions() {
    std::vector<Definition> definitions;
    if (!scanner_.at(Kind::Label)) return definitions;
    do {
      const Token& label = scanner_.expect(Kind::Label, "a label");
      definitions.push_back({label, scanner_.at(Kind::String) ? scanner_.take().text : label.text});
    } while (scanner_.accept(","));
    scanner_.expect("=");
    return definitions;
  }

  Tensor define(const Definition& definition, Tensor tensor) {
    if (!labels_.emplace(definition.label.text, tensor).second) {
      scanner_.fail(definition.label, fmt::format("%{} is already defined", definition.label.text));
    }
    if (definition.name.empty()) tensor.set_name({});
    return tensor;
  }

  void declaration(const Definition& definition) {
    const std::string word = scanner_.take().text;
    Tensor tensor;
    if (word == "const") tensor = typed_constant(definition.label.text, definition.name);
    else if (word == "variable") tensor = graph_.add_variable(read_type(scanner_), definition.name);
    else tensor = graph_.add_tensor(read_type(scanner_), definition.name);
    define(definition, tensor);
    if (word == "input") graph_.add_input(tensor);
    if (word == "tensor") detail::Access::data(tensor).unfed = true;
    if (scanner_.accept("blocks")) tensor.set_block_quantization(block_quantization());
  }

  Tensor typed_constant(std::string_view seed, const std::string& name) {
    const TensorType type = read_type(scanner_);
    const bool seeded = !scanner_.at("(");
    const Array value = seeded ? seeded_elements(type, seed) : read_elements(scanner_, type);
    const Tensor tensor = graph_.add_constant(value, type.quantization, name);
    if (seeded) result_.seeded.push_back(tensor);
    return tensor;
  }

  BlockQuantization block_quantization() {
    BlockQuantization blocks;
    scanner_.list("(", ")", [&] {
      const Token& key = scanner_.take();
      scanner_.expect("=");
      if (key.text == "scales") blocks.scales = labelled();
      else if (key.text == "zero_points") blocks.zero_points = labelled();
      else if (key.text == "size") blocks.block_size = scanner_.integer();
      else if (key.text != "axes") scanner_.fail(key, "expected scales, zero_points, size or axes");
      else scanner_.list("[", "]", [&axes = blocks.axes.emplace(), this] { axes.push_back(scanner_.integer()); });
    });
    if (!blocks.scales) throw Error("blocks(...) needs scales");
    return blocks;
  }

  Tensor labelled() {
    const Token& label = scanner_.expect(Kind::Label, "a label such as %x");
    if (const auto found = labels_.find(label.text); found != labels_.end()) return found->second;
    std::vector<std::string> known;
    known.reserve(labels_.size());
    for (const auto& entry : labels_) known.push_back('%' + entry.first);
    std::ranges::sort(known);
    scanner_.fail(label, fmt::format("%{} is not defined{}", label.text, did_you_mean('%' + label.text, known)));
  }

  bool at_type() const { return scanner_.at(Kind::Word) && scanner_.peek(1).text == "["; }

  bool at_operand() const {
    return scanner_.at(Kind::Label) || scanner_.at(Kind::Number) || scanner_.at("_") || scanner_.at("[") ||
           scanner_.at("inf") || scanner_.at("nan") || at_type();
  }

  /// `owner` and its place in the list seed an inline constant that has no values.
  std::vector<Tensor> operands(std::string_view owner) {
    std::vector<Tensor> tensors;
    if (!at_operand()) return tensors;
    do {
      if (!at_operand()) scanner_.fail_expecting("an operand");
      if (scanner_.accept("_")) tensors.emplace_back();
      else if (scanner_.at(Kind::Label)) tensors.push_back(labelled());
      else if (at_type()) tensors.push_back(typed_constant(fmt::format("{}:{}", owner, tensors.size()), {}));
      else tensors.push_back(graph_.add_constant(read_untyped_elements(scanner_)));
    } while (scanner_.accept(","));
    return tensors;
  }

  std::vector<Tensor> present_operands() {
    std::vector<Tensor> tensors = operands({});
    if (std::ranges::find(tensors, Tensor()) != tensors.end()) throw Error("only an operator's input can be absent");
    return tensors;
  }

  /// A new tensor, or a variable that the operator writes.
  Tensor result(const Definition& definition) {
    const auto known = labels_.find(definition.label.text);
    if (known != labels_.end() && known->second.is_variable()) return known->second;
    return define(definition, graph_.add_tensor({}, definition.name));
  }

  void operation(const std::vector<Definition>& definitions) {
    const Token& word = scanner_.expect(Kind::Word, "an operator");
    const std::optional<OpCode> code = parse_op_code(word.text);
    if (!code) {
      scanner_.fail(word,
                    fmt::format("there is no operator '{}'{}", word.text, did_you_mean(word.text, operator_words())));
    }
    const bool custom = code == OpCode::Custom;
    const std::string custom_name = custom ? scanner_.expect(Kind::String, "the operator's name in quotes").text : "";
    const std::vector<Tensor> inputs = operands(definitions.empty() ? "" : definitions.front().label.text);
    std::vector<Tensor> outputs;
    outputs.reserve(definitions.size());
    for (const Definition& definition : definitions) outputs.push_back(result(definition));
    const Op op = graph_.add_op(*code, inputs, outputs);

    located(scanner_.peek(), [&] {
      if (custom) op.set_custom(custom_name, custom_options());
      else if (scanner_.at("{")) set_options(op, read_value(scanner_).as_map());
    });
    if (scanner_.accept("intermediates")) {
      std::vector<Tensor> intermediates;
      scanner_.list("(", ")", [&] { intermediates.push_back(labelled()); });
      op.set_intermediates(intermediates);
    }
    const std::optional<int> version =
        scanner_.accept("version") ? std::optional<int>(scanner_.integer()) : std::nullopt;
    result_types(op);
    complete_type_option(op);
    if (version) op.set_version(*version);
  }

  Bytes custom_options() {
    if (scanner_.at("{")) return write_flexbuffer(read_value(scanner_));
    if (scanner_.accept("bytes")) return Bytes::copy_of(scanner_.expect(Kind::String, "a string").text);
    return {};
  }

  void result_types(Op op) {
    if (op.output_count() == 0) return;
    if (!scanner_.accept(":")) {
      if (!scanner_.at(Kind::LineEnd)) scanner_.fail_expecting("',', options, ':' or the end of the line");
      return infer_result_types(op);
    }
    for (int index = 0; index < op.output_count(); ++index) {
      if (index > 0) scanner_.expect(",");
      op.output(index).set_type(read_type(scanner_));
    }
  }

  Scanner scanner_;
  ParsedText result_;
  Graph graph_;
  int graph_number_ = 0;
  std::unordered_map<std::string, Tensor> labels_;
  std::vector<Signature> signatures_;
};

}  // namespace

ParsedText parse(std::string_view text, std::string_view file_name, int first_line) {
  return Parser(text, file_name, first_line).parse();
}

}  // namespace tflpipe::text

tflpipe::Model tflpipe::parse_text(std::string_view text) { return text::parse(text, "text").model; }
