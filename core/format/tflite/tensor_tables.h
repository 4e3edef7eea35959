#pragma once

// A tensor's table and those that hang from it, in both directions.

#include <schema_generated.h>

#include <span>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe::tflite {

template <class T>
std::vector<T> to_vector(const flatbuffers::Vector<T>* stored) {
  std::vector<T> items(stored == nullptr ? 0 : stored->size());
  // As bytes, since the verifier does not hold 64-bit elements to their alignment.
  if (!items.empty()) std::memcpy(items.data(), stored->Data(), items.size() * sizeof(T));
  return items;
}

/// A view of a list of bytes in `file`; empty if the list is absent.
Bytes view_of(const Bytes& file, const flatbuffers::Vector<std::uint8_t>* stored);

/// Adds the tensor to `graph`, with `data` as its stored bytes. Block scales wait for `read_block_scales`.
Tensor read_tensor(const Bytes& file, const schema::Tensor& stored, Bytes data, Graph graph);
/// Links a tensor to its block scales, once its graph has all tensors.
void read_block_scales(const schema::Tensor& stored, Tensor tensor);
/// The tensor at a position that the file gives; null for -1 if `optional`. Throws ModelError if there is none.
Tensor tensor_at(Graph graph, std::int64_t index, bool optional = false);

/// `positions` gives each tensor id its place in the file.
flatbuffers::Offset<schema::Tensor> write_tensor(flatbuffers::FlatBufferBuilder& builder, Tensor tensor,
                                                 std::uint32_t buffer, std::span<const int> positions);
/// A list of bytes at a multiple of 16.
flatbuffers::Offset<flatbuffers::Vector<std::uint8_t>> write_aligned(flatbuffers::FlatBufferBuilder& builder,
                                                                     const Bytes& bytes);

}  // namespace tflpipe::tflite
