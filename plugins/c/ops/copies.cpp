// Reshapes, slices, joins, pads, transposes and all else that `resolve_copies` knows.

#include "ops/copies.h"

#include <fmt/format.h>

#include <algorithm>

#include "operators.h"
#include "ops/definition.h"
#include "ops/loops.h"
#include "ops/variables.h"

namespace tflpipe::c {
namespace {

/// Up to here, the copy takes no more code than a call.
constexpr std::int64_t most_inlined_bytes = 16;
/// Up to here, a call in a loop would take as long as the copy.
constexpr std::int64_t most_looped_bytes = 64;
/// Helium moves eight bytes at once, at offsets of 16 bits.
constexpr std::int64_t gathered_bytes = 8;
constexpr std::int64_t most_gathered_stride = 65535 / (gathered_bytes - 1);

/// Gives a C pointer to the present element of one side of a copy.
using Pointer = std::function<std::string(Places&, const Loops&)>;

struct Transfer {
  /// The target, and then the source.
  std::vector<Operand> operands;
  Pointer to;
  Pointer from;
  /// The one value that it writes everywhere, if that is known.
  Array filler{};
};

Pointer in_own_place(int operand) {
  return [operand](Places& places, const Loops& loops) { return loops.pointer(places, operand); };
}

Pointer in_state(int state, int operand) {
  return [=](Places& places, const Loops& loops) { return loops.pointer_from(places.state(state), operand); };
}

/// Adds what it reads to the node.
Transfer transfer_of(Tensor output, const Copy& copy, Node& node, std::optional<int> source_state) {
  const Tensor input = copy.input < 0 ? output : output.producer().input(copy.input);
  if (input.dtype() != output.dtype()) throw Unsupported("its input and output differ in type");
  c_type(output.dtype());
  Transfer transfer{{{output, copy.to}, {input, copy.from}}, in_own_place(0), in_own_place(1)};
  if (copy.input == Copy::real_zero) {
    const std::array zero_point{output.quantization().zero_point()};
    transfer.filler = output.type().is_quantized() ? Array::from_ints(output.dtype(), {}, zero_point)
                                                   : Array::zeros(output.dtype(), {});
    transfer.from = [zero = transfer.filler](Places& places, const Loops&) { return places.source().constant(zero); };
  } else if (input.is_constant()) {
    if (input.shape().element_count() == 1) transfer.filler = input.value();
  } else if (source_state) {
    transfer.from = in_state(*source_state, 1);
  } else if (input != output) {
    node.reads.push_back(transfer.operands[1].read(node.rows));
  }
  return transfer;
}

std::optional<int> repeated_byte(const Array& filler) {
  const std::span<const std::byte> bytes = filler.bytes().span();
  if (bytes.empty() || std::ranges::count(bytes, bytes[0]) != std::ssize(bytes)) return std::nullopt;
  return std::to_integer<int>(bytes[0]);
}

std::string transfer_statement(const Transfer& transfer, std::int64_t rows, Places& places) {
  Source& source = places.source();
  source.use("move.h");
  const std::int64_t element = bit_width(transfer.operands[0].tensor.dtype()) / 8;
  Loops loops(transfer.operands, rows);
  Loops::Axis run = loops.take_innermost(1);
  const std::optional<int> byte = repeated_byte(transfer.filler);
  if (run.strides[0] == 1 && (run.strides[1] == 1 || byte)) {
    run.size *= element;
    const std::string to = transfer.to(places, loops);
    if (byte) return loops.around(fmt::format("tp_set({}, {}, {});", to, *byte, run.length()));
    const std::string from = transfer.from(places, loops);
    if (run.spans_rows) return fmt::format("tp_move({}, {}, {});", to, from, run.length());
    return loops.around(move_statement(source, to, from, run.size, !loops.axes().empty()));
  }

  // Element by element, the longest axis makes the best inner loop.
  std::vector<Loops::Axis>& axes = loops.axes();
  axes.push_back(run);
  std::swap(*std::ranges::max_element(axes, {}, &Loops::Axis::size), axes.back());
  const auto is_near = [](std::int64_t stride) { return stride >= 0 && stride <= most_gathered_stride; };
  if (element == 1 && axes.back().size >= gathered_bytes && std::ranges::all_of(axes.back().strides, is_near)) {
    run = loops.take_innermost(1);
    return loops.around(fmt::format("tp_move_apart({}, {}, {}, {}, {});", transfer.to(places, loops), run.strides[0],
                                    transfer.from(places, loops), run.strides[1], run.length()));
  }
  return loops.around(move_statement(source, transfer.to(places, loops), transfer.from(places, loops), element));
}

void print_transfers(Node& node, const std::vector<Transfer>& transfers) {
  node.print = [transfers, rows = node.rows](Places& places) {
    std::string text;
    for (const Transfer& transfer : transfers) text += transfer_statement(transfer, rows, places) + "\n";
    return text;
  };
}

bool takes_all_in_order(Tensor output, const Copies& copies) {
  if (copies.size() != 1 || copies[0].input < 0) return false;
  const Tensor input = output.producer().input(copies[0].input);
  Loops loops({{output, copies[0].to}, {input, copies[0].from}}, 1);
  const Loops::Axis run = loops.take_innermost(1);
  return loops.axes().empty() && run.strides == std::vector<std::int64_t>{1, 1} && input.dtype() == output.dtype() &&
         run.size == input.shape().element_count();
}

bool reads_own_output(const Copies& copies) { return std::ranges::count(copies, Copy::own_output, &Copy::input) > 0; }

Copies copies_for(Tensor output, const Copies& all) {
  Copies own;
  std::ranges::copy_if(all, std::back_inserter(own),
                       [&](const Copy& copy) { return output.producer().output(copy.output) == output; });
  return own;
}

/// Each output has a node of its own, which can so go by rows, and wait until it is needed.
void translate_copies(Op op, Program& program) {
  const std::optional<Copies> copies = resolve_copies(op);
  if (!copies) throw Unsupported("its bounds, axes or margins are not constant");
  std::vector<Node> nodes;
  for (const Tensor output : op.outputs()) {
    const Copies own = copies_for(output, *copies);
    if (takes_all_in_order(output, own)) program.alias(output, op.input(own[0].input));
    else nodes.push_back(copy_node(output, own, program));
  }
  for (Node& node : nodes) program.add(std::move(node));
}

void translate_fill(Op op, Program& program) {
  const StridedView all = StridedView::of(op.output().shape().sizes());
  if (op.input(1).shape().element_count() != 1) throw Unsupported("its value is not a scalar");
  program.add(copy_node(op.output(), {{1, StridedView{}.broadcast_to(all.sizes), all}}, program));
}

void translate_reshape(Op op, Program& program) {
  const TensorType& input = op.input(0).type();
  if (input.dtype != op.output().dtype() || input.byte_size() != op.output().type().byte_size())
    throw Unsupported("its input and output differ in type or size");
  program.alias(op.output(), op.input(0));
}

}  // namespace

std::string move_statement(Source& source, const std::string& to, const std::string& from, std::int64_t bytes,
                           bool is_in_loop) {
  source.use("move.h");
  std::string_view function = bytes <= (is_in_loop ? most_looped_bytes : most_inlined_bytes) ? "tp_copy" : "tp_move";
  if (bytes == 1 || bytes == 2 || bytes == 4) function = "memcpy";
  return fmt::format("{}({}, {}, {});", function, to, from, bytes);
}

Node copy_node(Tensor output, const Copies& copies, Program& program) {
  const Op op = output.producer();
  Node node{.op = op, .writes = {output}, .rows = rows_of(output)};
  const auto fills_rows = [&](const Copy& copy) { return Operand{output, copy.to}.goes_by_row(node.rows); };
  if (reads_own_output(copies) || !std::ranges::all_of(copies, fills_rows)) node.rows = 1;
  std::vector<Transfer> transfers;
  for (const Copy& copy : copies) {
    const std::optional<int> state =
        copy.input < 0 ? std::nullopt : state_still_holding(op.input(copy.input), op, program);
    transfers.push_back(transfer_of(output, copy, node, state));
  }
  print_transfers(node, transfers);
  return node;
}

std::optional<Copies> copies_into(Tensor output) {
  const Op op = output.producer();
  const std::optional<Copies> copies = op && !has_trait(op, Trait::Reshapes) ? resolve_copies(op) : std::nullopt;
  if (!copies || reads_own_output(*copies)) return std::nullopt;
  return copies_for(output, *copies);
}

Node copy_to_state_node(Op op, Tensor output, const Copies& copies, int state) {
  Node node{.op = op};
  std::vector<Transfer> transfers;
  for (const Copy& copy : copies)
    transfers.emplace_back(transfer_of(output, copy, node, std::nullopt)).to = in_state(state, 0);
  print_transfers(node, transfers);
  return node;
}

void add_copies(Translations& table) {
  for (const OpCode code : codes_where([](const OpDefinition& each) { return each.copies != nullptr; }))
    table[code] = translate_copies;
  for (const OpCode code : codes_with(Trait::Reshapes)) table[code] = translate_reshape;
  table[OpCode::Fill] = translate_fill;
}

}  // namespace tflpipe::c
