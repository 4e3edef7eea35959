#pragma once

// A layer's weights and scales as kernels/layer.h describes them.

#include <optional>

#include "kernels/output_stage.h"
#include "tflpipe/array.h"

namespace tflpipe::c {

/// The weights of one group of a convolution, with a row for each output channel.
template <class T>
struct Filters {
  std::int64_t outputs = 0;
  std::int64_t depth = 0;
  std::vector<T> weights{};

  /// Zero past the ends.
  T at(std::int64_t output, std::int64_t term) const {
    return output < outputs && term < depth ? weights[(output * depth) + term] : T{};
  }
};

struct Tiling {
  enum class Order : std::uint8_t {
    /// A block of one channel, then the same block of the next.
    ByChannel,
    /// The channels take turns.
    Alternating,
    /// As kernels/conv_dsp.h has it.
    Dsp,
  };

  /// Channels in a tile of the weights, and in a group of the scales. Those are filled up to whole groups.
  std::int64_t tile = 2;
  std::int64_t lanes = 2;
  std::int64_t block = 1;
  Order order = Order::ByChannel;
  /// Of eight lanes, the scales list the even ones first.
  bool splits_lanes = false;
};

/// Whether each odd channel can share its halves of words with the even one before it.
bool can_be_composite(const Filters<std::int64_t>& filters);
/// In 4, 8 or 16 bits.
Array pack_weights(const Filters<std::int64_t>& filters, const Tiling& tiling, int bits, bool is_composite);
Array pack_weights(const Filters<float>& filters, const Tiling& tiling);

/// As the enum of kernels/layer.h.
enum class Rescaling : std::uint8_t { AnyFactor, Shrinking, Doubled, Wide, Narrowed };

/// The two numbers that a kernel is given for a multiplier.
Multiplier encoded(Multiplier multiplier, Rescaling form);
/// `multipliers` is empty if the channels share one.
Array pack_scales(const std::vector<std::int64_t>& biases, const std::vector<Multiplier>& multipliers,
                  const Tiling& tiling, Rescaling form);
/// `scales` is empty for float weights.
Array pack_scales(const std::vector<float>& biases, const std::vector<float>& scales);

}  // namespace tflpipe::c
