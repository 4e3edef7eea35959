#include "format/tflite/tensor_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe::tflite {
namespace {

using detail::Access;
using detail::TensorData;
using detail::TensorExtras;
using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using StoredShape = TensorExtras::OddShape;

constexpr std::size_t max_rank = 64;

// `shape` holds the present sizes and `signature` a -1 for each dynamic one; some files put the -1 in `shape`.
Shape shape_of(const StoredShape& stored) {
  if (stored.shape.size() > max_rank) throw ModelError(fmt::format("its rank is over {}", max_rank));
  const bool use_signature = stored.signature && stored.signature->size() == stored.shape.size();
  std::vector<Dim> dims;
  for (std::size_t axis = 0; axis < stored.shape.size(); ++axis) {
    const std::int32_t size = stored.shape[axis];
    dims.push_back(size == -1 ? Dim(1, true) : Dim(size, use_signature && (*stored.signature)[axis] < 0));
  }
  return Shape(std::move(dims));
}

StoredShape stored_form(const Shape& shape) {
  StoredShape stored;
  if (shape.has_rank() && !shape.is_static()) stored.signature.emplace();
  for (const Dim dim : shape.dims()) {
    stored.shape.push_back(static_cast<std::int32_t>(dim.size));
    if (stored.signature) stored.signature->push_back(dim.dynamic ? -1 : stored.shape.back());
  }
  return stored;
}

template <class Table>
Sparsity::Indices read_indices(const void* table, int width) {
  const auto values = to_vector(static_cast<const Table*>(table)->values());
  return {{values.begin(), values.end()}, width};
}

Sparsity::Indices read_indices(schema::SparseIndexVector kind, const void* table) {
  if (table == nullptr) return {};
  switch (kind) {
    case schema::SparseIndexVector::Int32Vector: return read_indices<schema::Int32Vector>(table, 4);
    case schema::SparseIndexVector::Uint16Vector: return read_indices<schema::Uint16Vector>(table, 2);
    case schema::SparseIndexVector::Uint8Vector: return read_indices<schema::Uint8Vector>(table, 1);
    default: return {};
  }
}

std::pair<schema::SparseIndexVector, Offset<void>> write_indices(FlatBufferBuilder& builder,
                                                                 const Sparsity::Indices& indices) {
  using Kind = schema::SparseIndexVector;
  const std::vector<std::int32_t>& values = indices.values;
  if (indices.width == 4) return {Kind::Int32Vector, schema::CreateInt32VectorDirect(builder, &values).Union()};
  if (indices.width == 2) {
    const std::vector<std::uint16_t> narrow(values.begin(), values.end());
    return {Kind::Uint16Vector, schema::CreateUint16VectorDirect(builder, &narrow).Union()};
  }
  if (indices.width == 0) return {Kind::NONE, {}};
  const std::vector<std::uint8_t> narrow(values.begin(), values.end());
  return {Kind::Uint8Vector, schema::CreateUint8VectorDirect(builder, &narrow).Union()};
}

Sparsity read_sparsity(const schema::SparsityParameters& stored) {
  Sparsity sparsity{to_vector(stored.traversal_order()), to_vector(stored.block_map()), {}};
  if (stored.dim_metadata() == nullptr) return sparsity;
  for (const schema::DimensionMetadata* level : *stored.dim_metadata()) {
    sparsity.levels.push_back({level->format() != schema::DimensionType::DENSE, level->dense_size(),
                               read_indices(level->array_segments_type(), level->array_segments()),
                               read_indices(level->array_indices_type(), level->array_indices())});
  }
  return sparsity;
}

template <class T>
const std::vector<T>* unless_empty(const std::vector<T>& items) {
  return items.empty() ? nullptr : &items;
}

Offset<schema::SparsityParameters> write_sparsity(FlatBufferBuilder& builder, const Sparsity& sparsity) {
  std::vector<Offset<schema::DimensionMetadata>> levels;
  for (const Sparsity::Level& level : sparsity.levels) {
    const auto segments = write_indices(builder, level.segments);
    const auto indices = write_indices(builder, level.indices);
    const auto format = level.compressed ? schema::DimensionType::SPARSE_CSR : schema::DimensionType::DENSE;
    levels.push_back(schema::CreateDimensionMetadata(builder, format, level.dense_size, segments.first, segments.second,
                                                     indices.first, indices.second));
  }
  return schema::CreateSparsityParametersDirect(builder, &sparsity.traversal_order, &sparsity.block_map, &levels);
}

Quantization read_quantization(const Bytes& file, const schema::QuantizationParameters& stored, const Shape& shape,
                               TensorExtras& extras) {
  Quantization quantization{to_vector(stored.scale()), to_vector(stored.zero_point()), stored.quantized_dimension()};
  if (quantization.is_per_axis() && shape.rank() == 1 && quantization.axis != 0)
    extras.odd_axis = std::exchange(quantization.axis, 0);
  extras.recorded_min = to_vector(stored.min());
  extras.recorded_max = to_vector(stored.max());
  if (const auto* custom = stored.details_as_CustomQuantization())
    extras.custom_quantization = view_of(file, custom->custom());
  return quantization;
}

Offset<schema::QuantizationParameters> write_quantization(FlatBufferBuilder& builder, const TensorData& data,
                                                          const TensorExtras& extras, std::span<const int> positions) {
  auto kind = schema::QuantizationDetails::NONE;
  Offset<void> details;
  if (data.blocks) {
    const int scales = positions[data.blocks->scales];
    const int zero_points = data.blocks->zero_points == detail::none ? -1 : positions[data.blocks->zero_points];
    if (data.blocks->axes) {
      kind = schema::QuantizationDetails::MultiAxisQuantization;
      details = schema::CreateMultiAxisQuantizationDirect(builder, scales, zero_points, data.blocks->block_size,
                                                          &*data.blocks->axes)
                    .Union();
    } else {
      kind = schema::QuantizationDetails::BlockwiseQuantization;
      details = schema::CreateBlockwiseQuantization(builder, scales, zero_points, data.blocks->block_size).Union();
    }
  } else if (extras.custom_quantization) {
    kind = schema::QuantizationDetails::CustomQuantization;
    details = schema::CreateCustomQuantization(builder, write_aligned(builder, *extras.custom_quantization)).Union();
  }
  const Quantization& quantization = data.type.quantization;
  if (!data.stores_quantization && quantization.empty() && details.IsNull()) return {};
  // The runtime wants a zero point for each scale, which a pass need not have spelled out.
  std::vector<std::int64_t> zero_points = quantization.zero_points;
  if (!data.stores_quantization) zero_points.resize(quantization.scales.size(), quantization.zero_point());
  return schema::CreateQuantizationParametersDirect(
      builder, unless_empty(extras.recorded_min), unless_empty(extras.recorded_max), unless_empty(quantization.scales),
      unless_empty(zero_points), kind, details, extras.odd_axis.value_or(quantization.axis));
}

bool holds_anything(const TensorExtras& extras) {
  return !extras.recorded_min.empty() || !extras.recorded_max.empty() || extras.custom_quantization ||
         extras.sparsity || !extras.variant_parts.empty() || extras.odd_shape || extras.odd_axis;
}

DType dtype_of(schema::TensorType stored) {
  if (stored < schema::TensorType::MIN || stored > schema::TensorType::MAX) {
    throw ModelError(fmt::format("its element type, {}, is newer than this tflpipe knows", static_cast<int>(stored)));
  }
  return static_cast<DType>(stored);
}

}  // namespace

Bytes view_of(const Bytes& file, const flatbuffers::Vector<std::uint8_t>* stored) {
  if (stored == nullptr || stored->size() == 0) return {};
  return file.slice(reinterpret_cast<const std::byte*>(stored->data()) - file.data(), stored->size());
}

Offset<flatbuffers::Vector<std::uint8_t>> write_aligned(FlatBufferBuilder& builder, const Bytes& bytes) {
  if (bytes.empty()) return {};
  builder.ForceVectorAlignment(bytes.size(), 1, 16);
  return builder.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

Tensor tensor_at(Graph graph, std::int64_t index, bool optional) {
  if (optional && index == -1) return {};
  if (index < 0 || index >= graph.tensor_id_limit()) {
    throw ModelError(fmt::format("it names tensor {}, but the subgraph has {}", index, graph.tensor_id_limit()));
  }
  return graph.tensor(static_cast<int>(index));
}

Tensor read_tensor(const Bytes& file, const schema::Tensor& stored, Bytes data, Graph graph) {
  if (stored.external_buffer() != 0) throw ModelError("its data is in an external buffer, which is not supported");
  TensorExtras extras;
  StoredShape stored_shape{to_vector(stored.shape()), {}};
  if (stored.shape_signature() != nullptr) stored_shape.signature = to_vector(stored.shape_signature());
  TensorType type{dtype_of(stored.type()), shape_of(stored_shape)};
  const StoredShape usual = stored_form(type.shape);
  if (usual.shape != stored_shape.shape || usual.signature != stored_shape.signature) extras.odd_shape = stored_shape;
  if (stored.quantization() != nullptr)
    type.quantization = read_quantization(file, *stored.quantization(), type.shape, extras);
  if (stored.sparsity() != nullptr) extras.sparsity = read_sparsity(*stored.sparsity());
  if (stored.variant_tensors() != nullptr) {
    for (const schema::VariantSubType* part : *stored.variant_tensors()) {
      extras.variant_parts.push_back({to_vector(part->shape()), dtype_of(part->type()), part->has_rank()});
    }
  }

  const std::string name = flatbuffers::GetString(stored.name());
  // A placeholder keeps the graph from naming an unnamed tensor.
  const Tensor tensor = graph.add_tensor(std::move(type), name.empty() ? "unnamed" : name);
  TensorData& result = Access::data(tensor);
  result.name = name;
  result.constant = !data.empty();
  result.data = std::move(data);
  result.variable = stored.is_variable();
  result.stores_name = stored.name() != nullptr;
  result.stores_shape = stored.shape() != nullptr;
  result.stores_has_rank = stored.has_rank();
  result.stores_quantization = stored.quantization() != nullptr;
  if (holds_anything(extras)) result.extras = std::make_shared<TensorExtras>(std::move(extras));
  return tensor;
}

void read_block_scales(const schema::Tensor& stored, Tensor tensor) {
  if (stored.quantization() == nullptr) return;
  const auto blocks_of = [&](const auto& details) {
    return BlockQuantization{tensor_at(tensor.graph(), details.scales()),
                             tensor_at(tensor.graph(), details.zero_points(), true), details.block_size()};
  };
  std::optional<BlockQuantization> blocks;
  if (const auto* details = stored.quantization()->details_as_BlockwiseQuantization()) blocks = blocks_of(*details);
  if (const auto* details = stored.quantization()->details_as_MultiAxisQuantization()) {
    blocks = blocks_of(*details);
    blocks->axes = to_vector(details->quantized_dimensions());
  }
  if (blocks) tensor.set_block_quantization(blocks);
}

Offset<schema::Tensor> write_tensor(FlatBufferBuilder& builder, Tensor tensor, std::uint32_t buffer,
                                    std::span<const int> positions) {
  static const TensorExtras no_extras;
  const TensorData& data = Access::data(tensor);
  const TensorExtras& extras = data.extras ? *data.extras : no_extras;
  const auto quantization = write_quantization(builder, data, extras, positions);
  const auto sparsity =
      extras.sparsity ? write_sparsity(builder, *extras.sparsity) : Offset<schema::SparsityParameters>{};
  std::vector<Offset<schema::VariantSubType>> parts;
  parts.reserve(extras.variant_parts.size());
  for (const TensorExtras::VariantPart& part : extras.variant_parts) {
    parts.push_back(schema::CreateVariantSubTypeDirect(builder, &part.shape,
                                                       static_cast<schema::TensorType>(part.dtype), part.has_rank));
  }
  const StoredShape shape = extras.odd_shape ? *extras.odd_shape : stored_form(data.type.shape);

  // One by one, since the order in which arguments are evaluated would change the bytes.
  const auto part_list = parts.empty() ? 0 : builder.CreateVector(parts).o;
  const auto signature = shape.signature ? builder.CreateVector(*shape.signature).o : 0;
  const auto name = data.stores_name || !data.name.empty() ? builder.CreateString(data.name).o : 0;
  const auto sizes = data.stores_shape ? builder.CreateVector(shape.shape).o : 0;
  return schema::CreateTensor(builder, sizes, static_cast<schema::TensorType>(data.type.dtype), buffer, name,
                              quantization, data.variable, sparsity, signature,
                              data.stores_has_rank && data.type.shape.has_rank(), part_list);
}

}  // namespace tflpipe::tflite
