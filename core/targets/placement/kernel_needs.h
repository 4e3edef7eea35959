#pragma once

// What TFLite Micro's kernels take from the arena, beside their tensors. Sizes of structures are those of a 64-bit
// build; on a 32-bit board none is larger.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe::placement {

/// The kernel library that the runtime is built with.
enum class Kernels : std::uint8_t {
  Reference,
  /// For Cortex-M4, M7 and M33. Cores with no DSP extension need no more.
  CmsisNn,
  /// For Cortex-M55 and M85.
  CmsisNnHelium,
  /// Whichever of those the firmware turns out to have.
  All,
};
/// Indexed by `Kernels`.
inline constexpr std::string_view kernels_names[] = {"reference", "cmsis-nn", "cmsis-nn-helium", "all"};
inline std::string_view to_string(Kernels kernels) { return kernels_names[static_cast<int>(kernels)]; }
/// The real libraries that `kernels` stands for.
std::span<const Kernels> libraries_in(Kernels kernels);

struct KernelNeeds {
  /// The parsed options.
  std::int64_t options = 0;
  /// What the kernel's Init keeps.
  std::int64_t state = 0;
  /// What its Prepare keeps, such as a multiplier for each channel.
  std::vector<std::int64_t> tables{};
  /// Buffers in the head that live only while it runs, in the order requested.
  std::vector<std::int64_t> scratch{};
  /// False for an operator that the runtime lacks, or whose kernel is the user's.
  bool is_known = false;
};

/// Does not throw, whatever the operands are. For `All`, the most of each part that any library needs.
KernelNeeds kernel_needs(Op op, Kernels kernels);

/// A tensor's size to the runtime, which gives even a 4-bit element a byte. 0 for a null handle.
std::int64_t runtime_bytes(Tensor tensor);

}  // namespace tflpipe::placement
