#include "format/tflite/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "format/tflite/lifted_metadata.h"
#include "format/tflite/options.h"
#include "format/tflite/tensor_tables.h"
#include "format/tflite/zip.h"
#include "ir/storage.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace tflite {
namespace {

using detail::Access;
using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

constexpr std::size_t alignment = 16;

std::size_t aligned(std::size_t size) { return (size + alignment - 1) / alignment * alignment; }

// In rows, since one dimension ends at 2^31.
Array room_for(std::size_t size) {
  return Array::uninitialized(DType::UInt8, {static_cast<std::int64_t>(aligned(size) / alignment), alignment});
}

// Has the builder work in an Array, so that the finished file is shared rather than copied.
class ArrayAllocator : public flatbuffers::Allocator {
 public:
  std::uint8_t* allocate(std::size_t size) override {
    return blocks_.emplace_back(room_for(size)).mutable_view<std::uint8_t>().data();
  }
  void deallocate(std::uint8_t* /*block*/, std::size_t /*size*/) override {}

  Bytes finished_file(const FlatBufferBuilder& builder) const {
    const Array& block = blocks_.back();
    return block.bytes().slice(builder.GetBufferPointer() - block.view<std::uint8_t>().data(), builder.GetSize());
  }

 private:
  std::vector<Array> blocks_;
};

// The file's buffers: one for each distinct run of bytes, after the empty one.
class Buffers {
 public:
  std::uint32_t index_of(const Bytes& bytes) {
    if (bytes.empty()) return 0;
    const auto [place, is_new] = indices_.emplace(std::pair(bytes.data(), bytes.size()), contents_.size());
    if (is_new) contents_.push_back(bytes);
    return place->second;
  }
  const std::vector<Bytes>& contents() const { return contents_; }

 private:
  std::map<std::pair<const std::byte*, std::size_t>, std::uint32_t> indices_;
  std::vector<Bytes> contents_{Bytes{}};
};

// More than all but the buffers' contents can take.
std::size_t structure_bound(const Model& model) {
  constexpr std::size_t table = 512;
  std::size_t bound = (std::size_t{1} << 16) + model.description().size();
  for (const Graph graph : model.graphs()) {
    for (const Tensor tensor : graph.tensors()) {
      bound += table + (3 * tensor.name().size()) + (20 * tensor.quantization().scales.size());
      if (tensor.is_sparse()) bound += 8 * tensor.stored_bytes().size();
    }
    for (const detail::OpData& op : Access::data(graph).ops)
      bound += table + op.custom_options.size() + (4 * op.inputs.size());
  }
  return bound;
}

enum class Weights : std::uint8_t { With, Without };

class Writer {
 public:
  Writer(const Model& model, Weights weights)
      : model_(model), weights_(weights), fields_(Access::data(model)), metadata_(lowered_metadata(model)) {
    for (const Graph graph : model.graphs()) {
      graph_positions_.emplace(graph.id(), graph_positions_.size());
      std::vector<int>& positions = tensor_positions_[graph.id()];
      positions.resize(graph.tensor_id_limit());
      for (int position = 0; const Tensor tensor : graph.tensors()) {
        positions[tensor.id()] = position++;
        buffer_of(tensor);
      }
    }
    for (const Metadata& entry : metadata_) buffers_.index_of(entry.data);
    for (const Bytes& listed : fields_.legacy_metadata.value_or(std::vector<Bytes>{})) buffers_.index_of(listed);
  }

  Bytes write() {
    std::size_t data_size = 0;
    for (const Bytes& contents : buffers_.contents()) data_size += aligned(contents.size()) + alignment;
    const std::size_t bound = structure_bound(model_);
    if (bound >= FLATBUFFERS_MAX_BUFFER_SIZE)
      throw ModelError("the model's tables and custom options are over the format's 2 GiB");
    // TFLite Micro ignores weights behind the FlatBuffer, so only a model that needs that form gets it.
    const bool weights_behind = bound + data_size >= FLATBUFFERS_MAX_BUFFER_SIZE;
    builder_ = FlatBufferBuilder(aligned(weights_behind ? bound : bound + data_size), &allocator_, false, alignment);
    builder_.TrackMinAlign(alignment);
    schema::FinishModelBuffer(builder_, write_model(weights_behind));

    std::vector<Bytes> pieces{allocator_.finished_file(builder_)};
    std::size_t size = builder_.GetSize();
    if (weights_behind) size = place_weights(size, pieces);
    if (!fields_.trailer.empty()) {
      pieces.push_back(fields_.trailer);
      size += aligned(fields_.trailer.size());
    }
    if (const Bytes& zip = fields_.appended_zip; !zip.empty()) {
      pieces.push_back(fields_.zip_offsets_absolute ? with_absolute_offsets(zip, size) : zip);
    }
    return joined(pieces);
  }

 private:
  std::uint32_t buffer_of(Tensor tensor) {
    return weights_ == Weights::With ? buffers_.index_of(tensor.stored_bytes()) : 0;
  }

  // Each piece starts at a multiple of 16.
  static Bytes joined(const std::vector<Bytes>& pieces) {
    if (pieces.size() == 1) return pieces[0];
    std::size_t size = 0;
    for (const Bytes& piece : pieces) size = aligned(size) + piece.size();
    Array whole = room_for(size);
    auto next = whole.mutable_bytes().begin();
    for (const Bytes& piece : pieces) {
      next = std::fill_n(std::copy_n(piece.data(), piece.size(), next), aligned(piece.size()) - piece.size(),
                         std::byte{0});
    }
    return whole.bytes().slice(0, size);
  }

  // Fills in the offsets that were left open, and returns where the weights end.
  std::size_t place_weights(std::size_t offset, std::vector<Bytes>& pieces) {
    const auto& tables = *schema::GetModel(builder_.GetBufferPointer())->buffers();
    for (flatbuffers::uoffset_t index = 1; index < tables.size(); ++index) {
      auto* table = reinterpret_cast<flatbuffers::Table*>(const_cast<schema::Buffer*>(tables.Get(index)));
      table->SetField<std::uint64_t>(schema::Buffer::VT_OFFSET, offset, 0);
      offset += aligned(pieces.emplace_back(buffers_.contents()[index]).size());
    }
    return offset;
  }

  Offset<schema::Model> write_model(bool weights_behind) {
    // The builder fills the file from its end, so the weights come last. Each buffer's table fits in the padding
    // before its data.
    const std::vector<Bytes>& contents = buffers_.contents();
    std::vector<Offset<schema::Buffer>> buffers(contents.size());
    for (std::size_t index = contents.size(); index-- > 0;) {
      buffers[index] = weights_behind && index > 0
                           ? schema::CreateBuffer(builder_, 0, 1, contents[index].size())
                           : schema::CreateBuffer(builder_, write_aligned(builder_, contents[index]));
    }

    std::vector<Offset<schema::SubGraph>> graphs;
    for (const Graph graph : model_.graphs()) graphs.push_back(write_graph(graph));
    std::vector<Offset<schema::Metadata>> metadata;
    metadata.reserve(metadata_.size());
    for (const Metadata& entry : metadata_) {
      metadata.push_back(
          schema::CreateMetadata(builder_, builder_.CreateString(entry.name), buffers_.index_of(entry.data)));
    }
    std::vector<std::int32_t> legacy;
    for (const Bytes& listed : fields_.legacy_metadata.value_or(std::vector<Bytes>{}))
      legacy.push_back(buffers_.index_of(listed));
    std::vector<Offset<schema::SignatureDef>> signatures;
    signatures.reserve(fields_.signatures.size());
    for (const detail::SignatureData& signature : fields_.signatures) signatures.push_back(write_signature(signature));

    const auto signature_list = signatures.empty() ? 0 : builder_.CreateVector(signatures).o;
    const auto metadata_list = metadata.empty() ? 0 : builder_.CreateVector(metadata).o;
    const auto legacy_list = fields_.legacy_metadata ? builder_.CreateVector(legacy).o : 0;
    const auto buffer_list = builder_.CreateVector(buffers);
    const auto description = fields_.description.empty() ? 0 : builder_.CreateString(fields_.description).o;
    const auto graph_list = builder_.CreateVector(graphs);
    const auto code_list = builder_.CreateVector(codes_);
    return schema::CreateModel(builder_, 3, code_list, graph_list, description, buffer_list, legacy_list, metadata_list,
                               signature_list);
  }

  Offset<flatbuffers::Vector<std::int32_t>> write_positions(Graph graph, const std::vector<Tensor>& tensors) {
    const std::vector<int>& positions = tensor_positions_[graph.id()];
    std::vector<std::int32_t> list;
    list.reserve(tensors.size());
    for (const Tensor tensor : tensors) list.push_back(tensor ? positions[tensor.id()] : -1);
    return builder_.CreateVector(list);
  }

  Offset<schema::SubGraph> write_graph(Graph graph) {
    std::vector<Offset<schema::Tensor>> tensors;
    for (const Tensor tensor : graph.tensors()) {
      tensors.push_back(write_tensor(builder_, tensor, buffer_of(tensor), tensor_positions_[graph.id()]));
    }
    std::vector<Offset<schema::Operator>> ops;
    for (const Op op : graph.ops()) {
      try {
        ops.push_back(write_op(op));
      } catch (const Error& error) {
        throw Error(fmt::format("cannot write {}: {}", describe(op), error.what()), error.exit_status());
      }
    }
    const auto name = graph.name().empty() ? 0 : builder_.CreateString(graph.name()).o;
    const auto op_list = builder_.CreateVector(ops);
    const auto outputs = write_positions(graph, graph.outputs());
    const auto inputs = write_positions(graph, graph.inputs());
    return schema::CreateSubGraph(builder_, builder_.CreateVector(tensors), inputs, outputs, op_list, name,
                                  Access::data(graph).debug_metadata);
  }

  std::uint32_t code_index(Op op) {
    const int version = operator_version(op);
    const auto [place, is_new] = code_indices_.emplace(std::tuple(op.code(), op.custom_name(), version), codes_.size());
    if (is_new) {
      const auto code = static_cast<schema::BuiltinOperator>(op.code());
      const auto old_code = std::min(code, schema::BuiltinOperator::PLACEHOLDER_FOR_GREATER_OP_CODES);
      const auto name = op.custom_name().empty() ? 0 : builder_.CreateString(op.custom_name()).o;
      codes_.push_back(schema::CreateOperatorCode(builder_, static_cast<std::int8_t>(old_code), name, version, code));
    }
    return place->second;
  }

  OptionsTag usual_tag(OpCode code) {
    if (!usual_tags_.contains(code)) usual_tags_[code] = options_tag_for(code);
    return usual_tags_[code];
  }

  Offset<schema::Operator> write_op(Op op) {
    const detail::OpData& data = Access::data(op);
    const std::uint32_t code = code_index(op);
    const Attributes attributes =
        detail::with_subgraphs_renumbered(data, [&](int id) { return graph_positions_.at(id); });
    const OptionsTag tag = data.options_tag && attributes == data.attributes ? *data.options_tag : usual_tag(data.code);
    const Offset<void> options = write_options(builder_, tag, attributes);
    const auto custom_options = write_aligned(builder_, data.custom_options);
    const auto mutating = data.mutating_inputs.empty() ? 0 : builder_.CreateVector(data.mutating_inputs).o;
    const auto intermediates = data.intermediates.empty() ? 0 : write_positions(op.graph(), op.intermediates()).o;
    const auto outputs = write_positions(op.graph(), op.outputs());
    const auto inputs = write_positions(op.graph(), op.inputs());
    return schema::CreateOperator(
        builder_, code, inputs, outputs, static_cast<schema::BuiltinOptions>(tag.first), tag.first != 0 ? options : 0,
        custom_options, schema::CustomOptionsFormat::FLEXBUFFERS, mutating, intermediates, 0, 0,
        static_cast<schema::BuiltinOptions2>(tag.second), tag.second != 0 ? options : 0, data.debug_metadata);
  }

  Offset<schema::SignatureDef> write_signature(const detail::SignatureData& signature) {
    const auto write_entries = [&](const std::vector<detail::SignatureData::Entry>& entries) {
      std::vector<Offset<schema::TensorMap>> tables;
      tables.reserve(entries.size());
      for (const auto& [name, tensor] : entries) {
        tables.push_back(
            schema::CreateTensorMap(builder_, builder_.CreateString(name), tensor_positions_[signature.graph][tensor]));
      }
      return builder_.CreateVector(tables);
    };
    const auto tag = signature.deprecated_tag ? builder_.CreateString(*signature.deprecated_tag).o : 0;
    const auto key = builder_.CreateString(signature.key);
    const auto outputs = write_entries(signature.outputs);
    return schema::CreateSignatureDef(builder_, write_entries(signature.inputs), outputs, key, tag,
                                      graph_positions_.at(signature.graph));
  }

  const Model& model_;
  Weights weights_;
  const detail::ModelFields& fields_;
  const std::vector<Metadata> metadata_;
  Buffers buffers_;
  std::map<int, int> graph_positions_;
  std::map<int, std::vector<int>> tensor_positions_;
  std::map<std::tuple<OpCode, std::string, int>, std::uint32_t> code_indices_;
  std::vector<Offset<schema::OperatorCode>> codes_;
  std::map<OpCode, OptionsTag> usual_tags_;
  ArrayAllocator allocator_;
  FlatBufferBuilder builder_;
};

}  // namespace

Bytes write_outline(const Model& model) { return Writer(model, Weights::Without).write(); }

}  // namespace tflite

Bytes write_tflite(const Model& model) {
  model.check();
  return tflite::Writer(model, tflite::Weights::With).write();
}

}  // namespace tflpipe
