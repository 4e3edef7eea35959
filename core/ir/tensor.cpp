#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe {

using detail::Access;
using detail::none;
using detail::TensorData;

namespace {

Array dequantize_blocks(Tensor tensor, const BlockQuantization& blocks) {
  const Shape& shape = tensor.shape();
  std::vector<int> axes = blocks.axes.value_or(Permutation::identity(std::max(shape.rank() - 1, 0)).axes());
  const std::int64_t columns = shape[-1];
  const std::int64_t block_size = blocks.block_size > 0 ? blocks.block_size : std::max<std::int64_t>(columns, 1);

  // How far one step along each axis moves in the list of scales; blocks vary fastest.
  std::vector<std::int64_t> strides(shape.rank());
  std::int64_t count = (columns + block_size - 1) / block_size;
  std::ranges::reverse(axes);
  for (const int axis : axes) {
    strides[shape.normalize(axis)] = count;
    count *= shape[axis];
    if (count > shape.element_count() * columns) break;
  }
  const std::vector<float> scales = blocks.scales.value().to_floats();
  const std::vector<float> zeros =
      blocks.zero_points ? blocks.zero_points.value().to_floats() : std::vector<float>(scales.size());
  if (std::ssize(scales) != count || zeros.size() != scales.size()) {
    throw ModelError(fmt::format("{} has {} block scales and {} zero points, but needs {}", describe(tensor),
                                 scales.size(), zeros.size(), count));
  }

  std::vector<float> values = tensor.value().to_floats();
  for (std::int64_t row = 0; row * columns < std::ssize(values); ++row) {
    std::int64_t first = 0;
    std::int64_t rest = row;
    for (int axis = shape.rank() - 2; axis >= 0; rest /= shape[axis--]) first += rest % shape[axis] * strides[axis];
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::int64_t block = first + (column * strides.back()) + (column / block_size);
      float& value = values[(row * columns) + column];
      value = scales[block] * (value - zeros[block]);
    }
  }
  return Array::from_floats(DType::Float32, shape, values);
}

}  // namespace

bool Tensor::exists() const { return graph_ != nullptr && graph_->alive && graph_->tensors[id_].alive; }

Graph Tensor::graph() const { return Access::graph(graph_); }

const std::string& Tensor::name() const { return Access::data(*this).name; }

const TensorType& Tensor::type() const { return Access::data(*this).type; }

std::optional<BlockQuantization> Tensor::block_quantization() const {
  const auto& blocks = Access::data(*this).blocks;
  if (!blocks) return std::nullopt;
  return BlockQuantization{Access::tensor(graph_, blocks->scales), Access::tensor(graph_, blocks->zero_points),
                           blocks->block_size, blocks->axes};
}

bool Tensor::is_constant() const {
  if (!*this) return false;
  const TensorData& data = Access::data(*this);
  return data.constant && data.producer == none && data.as_input == 0 && !data.variable;
}

bool Tensor::is_variable() const { return *this && Access::data(*this).variable; }

bool Tensor::is_sparse() const {
  const auto& extras = Access::data(*this).extras;
  return extras && extras->sparsity;
}

bool Tensor::is_graph_input() const { return Access::data(*this).as_input > 0; }

bool Tensor::is_graph_output() const { return Access::data(*this).as_output > 0; }

Array Tensor::value() const {
  const TensorData& data = Access::data(*this);
  if (!is_constant()) throw ModelError(describe(*this) + " is not a constant");
  return is_sparse() ? densify(*data.extras->sparsity, data.type, data.data)
                     : Array(data.type.dtype, data.type.shape, data.data);
}

Array Tensor::real_value() const {
  if (const auto blocks = block_quantization()) return dequantize_blocks(*this, *blocks);
  const auto& extras = Access::data(*this).extras;
  if (extras && extras->custom_quantization) throw NoKernelError(describe(*this) + " has a custom quantisation");
  return dequantize(value(), quantization());
}

const Bytes& Tensor::stored_bytes() const { return Access::data(*this).data; }

Op Tensor::producer() const { return *this ? Access::op(graph_, Access::data(*this).producer) : Op{}; }

std::vector<Use> Tensor::uses() const {
  const auto& reads = Access::data(*this).reads;
  std::vector<Use> result;
  result.reserve(reads.size());
  for (const TensorData::Read& read : reads) result.push_back({Access::op(graph_, read.op), read.index});
  return result;
}

int Tensor::use_count() const {
  const TensorData& data = Access::data(*this);
  return static_cast<int>(data.reads.size()) + data.as_output + data.pins;
}

Op Tensor::only_reader() const {
  const TensorData& data = Access::data(*this);
  return use_count() == 1 && data.reads.size() == 1 ? Access::op(graph_, data.reads[0].op) : Op{};
}

void Tensor::set_name(std::string name) const {
  TensorData& data = Access::data(*this);
  data.provisional_name = false;
  if (data.name == name) return;
  detail::reserve_name(*graph_->model, name);
  data.name = std::move(name);
  ++graph_->model->revision;
}

void Tensor::set_type(TensorType type) const {
  TensorData& data = Access::data(*this);
  if (type == data.type) return;
  if (is_constant() && (type.dtype != dtype() || type.shape.element_count() != shape().element_count() ||
                        (is_sparse() && type.shape != shape()))) {
    throw Error(fmt::format("{} is a constant, and cannot become {}; add a new one", describe(*this), to_string(type)));
  }
  const bool same_encoding = type.dtype == dtype() && type.quantization == quantization();
  if (data.extras) {
    auto extras = std::make_shared<detail::TensorExtras>(*data.extras);
    extras->odd_axis.reset();
    if (type.shape != shape()) extras->odd_shape.reset();
    data.extras = std::move(extras);
  }
  if (!same_encoding || type.shape.rank() != shape().rank()) {
    if (data.producer != none) graph_->ops[data.producer].version.outdated = true;
    for (const TensorData::Read& read : data.reads) graph_->ops[read.op].version.outdated = true;
  }
  if (type.shape != shape()) data.stores_shape = data.stores_has_rank = true;
  data.type = std::move(type);
  graph_->note_tensor(id_);
  graph_->note_layout_change();
}

void Tensor::set_shape(Shape shape) const { set_type(type().with_shape(std::move(shape))); }

void Tensor::set_block_quantization(const std::optional<BlockQuantization>& blocks) const {
  TensorData& data = Access::data(*this);
  const auto pin = [&](int change) {
    if (!data.blocks) return;
    for (const int id : {data.blocks->scales, data.blocks->zero_points}) {
      if (id == none) continue;
      graph_->tensors[id].pins += change;
      graph_->note_tensor(id);
    }
  };
  std::shared_ptr<const detail::BlockScales> scales;
  if (blocks) {
    const int zero_points = blocks->zero_points ? Access::id_in(*graph_, blocks->zero_points) : none;
    scales = std::make_shared<detail::BlockScales>(
        detail::BlockScales{Access::id_in(*graph_, blocks->scales), zero_points, blocks->block_size, blocks->axes});
  }
  pin(-1);
  data.blocks = std::move(scales);
  pin(1);
}

void Tensor::replace_reads_with(Tensor other, Op except) const {
  Access::id_in(*graph_, other);
  for (const Use& use : uses()) {
    if (use.op != except) use.op.set_input(use.index, other);
  }
}

void Tensor::replace_reads_with(Tensor other) const { replace_reads_with(other, {}); }

void Tensor::replace_uses_with(Tensor other) const {
  replace_reads_with(other);
  TensorData& data = Access::data(*this);
  if (data.as_output == 0 || other == *this) return;
  std::ranges::replace(graph_->outputs, id_, other.id_);
  for (detail::SignatureData& signature : graph_->model->signatures) {
    if (signature.graph != graph_->id) continue;
    for (auto& entry : signature.outputs) {
      if (entry.tensor == id_) entry.tensor = other.id_;
    }
  }
  Access::data(other).as_output += std::exchange(data.as_output, 0);
  graph_->note_tensor(id_);
  graph_->note_tensor(other.id_);
  graph_->note_layout_change();
}

std::string describe(Tensor tensor) {
  constexpr std::size_t longest = 120;
  if (!tensor) return "no tensor";
  const std::string& name = tensor.name();
  if (name.empty()) return fmt::format("tensor {}", tensor.id());
  if (name.size() <= longest) return fmt::format("tensor '{}'", printable(name));
  return fmt::format("tensor '{}...{}'", printable(name.substr(0, longest / 2)),
                     printable(name.substr(name.size() - (longest / 2))));
}

}  // namespace tflpipe
