#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "format/tflite/lifted_metadata.h"
#include "format/tflite/options.h"
#include "format/tflite/survey.h"
#include "format/tflite/tensor_tables.h"
#include "format/tflite/zip.h"
#include "ir/storage.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace tflite {
namespace {

using detail::Access;
using flatbuffers::GetString;

// Calls `read(item, index)` on each table of a list that may be absent, and says where an error arose.
template <class Table, class Read>
void for_each(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables, std::string_view what, Read read) {
  for (int index = 0; tables != nullptr && index < static_cast<int>(tables->size()); ++index) {
    try {
      read(*tables->Get(index), index);
    } catch (const Error& error) {
      throw ModelError(fmt::format("{} {}: {}", what, index, error.what()));
    }
  }
}

std::vector<Tensor> tensors_at(Graph graph, const flatbuffers::Vector<std::int32_t>* indices, bool optional = false) {
  std::vector<Tensor> tensors;
  for (const std::int32_t index : to_vector(indices)) tensors.push_back(tensor_at(graph, index, optional));
  return tensors;
}

// A tensor with no data and no producer is a constant if it is empty. Runtimes load any other too: it may be an
// accelerator's scratch memory, or a weight that was stripped from the file.
void settle_valueless(Tensor tensor) {
  detail::TensorData& data = Access::data(tensor);
  if (tensor.producer() || tensor.is_graph_input()) data.constant = false;
  if (tensor.producer() || tensor.is_graph_input() || data.constant || data.variable) return;
  data.constant = data.type.shape.element_count() == 0 || tensor.is_sparse();
  data.unfed = !data.constant;
}

// An input of unknown rank differs from a scalar only in `has_rank`, which older converters set on no tensor.
void mark_unranked_inputs(const Model& model) {
  bool states_ranks = false;
  for (const Graph graph : model.graphs()) {
    for (const Tensor tensor : graph.tensors()) {
      if (Access::data(tensor).stores_has_rank) states_ranks = true;
      else if (tensor.shape().rank() > 0) return;
    }
  }
  if (!states_ranks) return;
  for (const Graph graph : model.graphs()) {
    for (const Tensor input : graph.inputs()) {
      detail::TensorData& data = Access::data(input);
      const bool holds_numbers = input.dtype() != DType::Resource && input.dtype() != DType::Variant;
      if (!data.stores_has_rank && holds_numbers && !data.variable) data.type.shape = Shape::unranked();
    }
  }
}

class Reader {
 public:
  explicit Reader(const Bytes& file) : file_(file), end_(survey(file)), stored_(*schema::GetModel(file.data())) {}

  Model read() {
    refuse_unsupported();
    for_each(stored_.buffers(), "buffer", [&](const schema::Buffer& buffer, int) {
      buffers_.push_back(buffer.offset() > 1 ? bytes_behind(buffer.offset(), buffer.size())
                                             : view_of(file_, buffer.data()));
    });
    for_each(stored_.subgraphs(), "subgraph", [&](const schema::SubGraph& subgraph, int index) {
      read_graph(subgraph, index == 0 ? model_.main() : model_.add_graph());
    });
    mark_unranked_inputs(model_);
    read_signatures();
    read_metadata();
    read_tail();
    model_.set_description(GetString(stored_.description()));
    try {
      model_.check();
    } catch (const Error& error) {
      throw ModelError(error.what());
    }
    return std::move(model_);
  }

 private:
  void refuse_unsupported() const {
    if (stored_.version() != 3) {
      throw ModelError(
          fmt::format("the model has schema version {}; runtimes and tflpipe read only version 3", stored_.version()));
    }
    if (flatbuffers::VectorLength(stored_.subgraphs()) == 0) throw ModelError("the model has no subgraph");
    if (flatbuffers::VectorLength(stored_.external_buffers()) +
            flatbuffers::VectorLength(stored_.external_buffer_groups()) >
        0) {
      throw ModelError("the model keeps weights in other files (external buffers), which is not supported");
    }
  }

  Bytes bytes_behind(std::uint64_t offset, std::uint64_t size) {
    if (offset > file_.size() || size > file_.size() - offset) {
      throw ModelError(fmt::format("the file is truncated: {} bytes at offset {} lie past its end at {}", size, offset,
                                   file_.size()));
    }
    end_ = std::max<std::size_t>(end_, offset + size);
    return file_.slice(offset, size);
  }

  Bytes buffer_at(std::int64_t index) const {
    // Buffer 0 means "no data", even in a file that has no buffers.
    if (index == 0 && buffers_.empty()) return {};
    if (index < 0 || index >= std::ssize(buffers_)) {
      throw ModelError(fmt::format("it names buffer {}, but the model has {}", index, buffers_.size()));
    }
    return buffers_[index];
  }

  void read_graph(const schema::SubGraph& stored, Graph graph) {
    graph.set_name(GetString(stored.name()));
    if (graph.name().starts_with("VALIDATION:")) {
      throw ModelError("a VALIDATION: subgraph calls others by position, which is not supported; add it after tflpipe");
    }
    Access::data(graph).debug_metadata = stored.debug_metadata_index();
    for_each(stored.tensors(), "tensor",
             [&](const schema::Tensor& tensor, int) { read_tensor(file_, tensor, buffer_at(tensor.buffer()), graph); });
    for_each(stored.tensors(), "tensor",
             [&](const schema::Tensor& tensor, int index) { read_block_scales(tensor, graph.tensor(index)); });
    for_each(stored.operators(), "operator", [&](const schema::Operator& op, int) { read_op(op, graph); });
    graph.set_inputs(tensors_at(graph, stored.inputs()));
    graph.set_outputs(tensors_at(graph, stored.outputs()));
    std::ranges::for_each(graph.tensors(), settle_valueless);
  }

  void read_op(const schema::Operator& stored, Graph graph) {
    if (stored.opcode_index() >= flatbuffers::VectorLength(stored_.operator_codes())) {
      throw ModelError(fmt::format("it names operator code {}, which the model lacks", stored.opcode_index()));
    }
    const schema::OperatorCode& kind = *stored_.operator_codes()->Get(stored.opcode_index());
    // Old files fill only the first field, and some new ones only the second.
    const int code = std::max<int>(kind.deprecated_builtin_code(), static_cast<int>(kind.builtin_code()));
    if (code < 0 || code > static_cast<int>(schema::BuiltinOperator::MAX)) {
      throw ModelError(fmt::format("built-in operator {} is newer than this tflpipe knows", code));
    }
    if (GetString(kind.custom_code()) == "DISPATCH_OP") {
      throw ModelError(
          "DISPATCH_OP finds its NPU code by absolute file offset, which rewriting would break; run tflpipe before "
          "compiling for the NPU");
    }
    if (stored.custom_options_format() != schema::CustomOptionsFormat::FLEXBUFFERS) {
      throw ModelError("its custom options have a format that is newer than this tflpipe knows");
    }
    const OptionsTag tag{static_cast<std::uint8_t>(stored.builtin_options_type()),
                         static_cast<std::uint8_t>(stored.builtin_options_2_type())};
    if (tag.first != 0 && tag.second != 0) throw ModelError("it has two tables of options");
    const void* options = tag.first != 0 ? stored.builtin_options() : stored.builtin_options_2();
    Attributes attributes;
    read_options(tag, options, attributes);

    const Op op = graph.add_op(static_cast<OpCode>(code), tensors_at(graph, stored.inputs(), true),
                               tensors_at(graph, stored.outputs()), std::move(attributes));
    op.set_intermediates(tensors_at(graph, stored.intermediates()));
    op.set_version(kind.version());
    detail::OpData& data = Access::data(op);
    data.options_tag = options == nullptr ? OptionsTag{} : tag;
    data.custom_name = GetString(kind.custom_code());
    data.custom_options = stored.large_custom_options_offset() > 1
                              ? bytes_behind(stored.large_custom_options_offset(), stored.large_custom_options_size())
                              : view_of(file_, stored.custom_options());
    std::ranges::copy(to_vector(stored.mutating_variable_inputs()), std::back_inserter(data.mutating_inputs));
    data.debug_metadata = stored.debug_metadata_index();
  }

  void read_signatures() {
    std::vector<Signature> signatures;
    for_each(stored_.signature_defs(), "signature", [&](const schema::SignatureDef& stored, int) {
      Signature signature{
          GetString(stored.signature_key()), model_.graph(static_cast<int>(stored.subgraph_index())), {}, {}};
      if (!signature.graph)
        throw ModelError(fmt::format("it names subgraph {}, which the model lacks", stored.subgraph_index()));
      const auto into = [&](std::vector<Signature::Entry>& entries) {
        return [&](const schema::TensorMap& entry, int) {
          entries.push_back({GetString(entry.name()), tensor_at(signature.graph, entry.tensor_index())});
        };
      };
      for_each(stored.inputs(), "input", into(signature.inputs));
      for_each(stored.outputs(), "output", into(signature.outputs));
      signatures.push_back(std::move(signature));
    });
    model_.set_signatures(signatures);
    for_each(stored_.signature_defs(), "signature", [&](const schema::SignatureDef& stored, int index) {
      if (stored.deprecated_tag() != nullptr)
        Access::data(model_).signatures[index].deprecated_tag = stored.deprecated_tag()->str();
    });
  }

  void read_metadata() {
    std::vector<Metadata> entries;
    for_each(stored_.metadata(), "metadata", [&](const schema::Metadata& entry, int) {
      entries.push_back({GetString(entry.name()), buffer_at(entry.buffer())});
    });
    lift_metadata(model_, entries);
    if (stored_.metadata_buffer() == nullptr) return;
    auto& listed = Access::data(model_).legacy_metadata.emplace();
    for (const std::int32_t index : *stored_.metadata_buffer()) listed.push_back(buffer_at(index));
  }

  void read_tail() {
    detail::ModelData& data = Access::data(model_);
    std::size_t tail_end = file_.size();
    if (const auto zip = find_zip(file_, end_)) {
      data.appended_zip = zip->archive;
      data.zip_offsets_absolute = zip->offsets_were_absolute;
      tail_end = zip->start;
    }
    // Zeros up to the next multiple of 16 are padding, and so is a tail of nothing else.
    const std::size_t first_byte = file_.text().substr(0, tail_end).find_first_not_of('\0', end_);
    if (first_byte == std::string_view::npos) return;
    const std::size_t padded_end = (end_ + 15) / 16 * 16;
    const std::size_t start = first_byte >= padded_end ? padded_end : end_;
    data.trailer = file_.slice(start, tail_end - start);
  }

  const Bytes& file_;
  /// Where the last byte that the FlatBuffer accounts for ends.
  std::size_t end_;
  const schema::Model& stored_;
  std::vector<Bytes> buffers_;
  Model model_;
};

}  // namespace
}  // namespace tflite

Model read_tflite(const Bytes& file) {
  const bool aligned = std::bit_cast<std::uintptr_t>(file.data()) % 16 == 0;
  const Bytes bytes = aligned ? file : Bytes::copy_of(file.span());
  return tflite::Reader(bytes).read();
}

}  // namespace tflpipe
