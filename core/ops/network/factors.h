#pragma once

// Brings activations and weights of every stored type into the form in which they are multiplied.

#include <atomic>
#include <mutex>

#include "kernels/matrix.h"
#include "ops/fixed_weight.h"
#include "ops/resolved/layers.h"
#include "tflpipe/graph.h"

namespace tflpipe::network {

/// The elements of an array as `T`: a view of them, or a converted copy.
template <class T>
struct Factors {
  const T* data;
  Scratch<T> copy{};
};

/// Integers less their zero point. `T` is int16, int32 or int64.
template <class T>
Factors<T> centered(const Array& values, std::int32_t zero_point);

/// Each run of `length` values, quantised and brought back to float.
Factors<float> rounded(std::span<const float> values, std::int64_t length, InputRounding rounding);

/// The weights of a float or dynamic-range operator, as float32.
Array real_weights(Tensor tensor, const Array& stored);

/// A kernel's packed form of one input. It is kept while the input stays the very same array of fixed weights.
/// Large ones are packed anew for their first few calls, which are all that verification makes, so that it needs no
/// second copy of a whole model.
template <class Packed>
class WeightCache {
 public:
  explicit WeightCache(Tensor tensor) : entry_(is_fixed_weight(tensor) ? std::make_shared<Entry>() : nullptr) {}

  template <class Pack>
  std::shared_ptr<const Packed> get(const Array& weights, const Pack& pack) const {
    // A megabyte of floats: copies of smaller ones add little to the memory of a run.
    constexpr std::size_t large = 1 << 18;
    constexpr int calls_before_keeping = 3;
    const bool is_kept = entry_ && (weights.size() < large || ++entry_->calls > calls_before_keeping);
    if (!is_kept) return std::make_shared<const Packed>(pack());
    const std::lock_guard lock(entry_->mutex);
    const Array& source = entry_->source;
    if (!source || source.bytes().data() != weights.bytes().data() || source.shape() != weights.shape()) {
      entry_->packed = std::make_shared<const Packed>(pack());
      entry_->source = weights;
    }
    return entry_->packed;
  }

 private:
  struct Entry {
    std::atomic<std::int64_t> calls = 0;
    std::mutex mutex;
    /// Held so that no other array can take its address.
    Array source;
    std::shared_ptr<const Packed> packed;
  };
  std::shared_ptr<Entry> entry_;
};

}  // namespace tflpipe::network
