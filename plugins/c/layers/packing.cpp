#include "layers/packing.h"

#include <cstdlib>

#include "plan/dataflow.h"

namespace tflpipe::c {
namespace {

/// The channel and the term of a block's weight number `index`.
std::pair<std::int64_t, std::int64_t> place_in_block(const Tiling& tiling, bool has_nibbles, std::int64_t index) {
  if (tiling.order == Tiling::Order::Dsp) {
    const std::int64_t pair = index / 8;
    const std::int64_t word = has_nibbles ? index % 2 : index / 4 % 2;
    const std::int64_t byte = has_nibbles ? index / 2 % 4 : index % 4;
    return {(2 * pair) + (byte % 2), word + (byte / 2 * 2)};
  }
  if (tiling.order == Tiling::Order::Alternating || has_nibbles) return {index % tiling.tile, index / tiling.tile};
  return {index / tiling.block, index % tiling.block};
}

template <class T>
std::vector<T> in_tiles(const Filters<T>& filters, const Tiling& tiling, bool has_nibbles) {
  std::vector<T> packed;
  for (std::int64_t start = 0; start < rounded_up(filters.outputs, tiling.lanes); start += tiling.tile) {
    for (std::int64_t term = 0; term < filters.depth; term += tiling.block) {
      for (std::int64_t index = 0; index < tiling.tile * tiling.block; ++index) {
        const auto [channel, offset] = place_in_block(tiling, has_nibbles, index);
        packed.push_back(filters.at(start + channel, term + offset));
      }
    }
  }
  return packed;
}

}  // namespace

bool can_be_composite(const Filters<std::int64_t>& filters) {
  // 256 times the sum of products with int8 data has to fit in 32 bits.
  constexpr std::int64_t most_weight = (std::int64_t{1} << 31) / 256 / 128;
  for (std::int64_t high = 1; high < filters.outputs; high += 2) {
    std::int64_t total = 0;
    for (std::int64_t term = 0; term < filters.depth; ++term) {
      if (filters.at(high, term) == -128 && filters.at(high - 1, term) < 0) return false;
      total += std::abs(filters.at(high, term));
    }
    if (total >= most_weight) return false;
  }
  return true;
}

Array pack_weights(const Filters<std::int64_t>& filters, const Tiling& tiling, int bits, bool is_composite) {
  std::vector<std::int64_t> packed = in_tiles(filters, tiling, bits == 4);
  // A negative low byte counts for 256 more than it should.
  for (std::size_t low = 0; is_composite && low < packed.size(); low += 2) packed[low + 1] -= packed[low] < 0 ? 1 : 0;
  if (bits == 4) {
    for (std::size_t byte = 0; 2 * byte < packed.size(); ++byte)
      packed[byte] = (packed[2 * byte] & 15) + (16 * packed[(2 * byte) + 1]);
    packed.resize(packed.size() / 2);
  }
  return Array::from_ints(bits == 16 ? DType::Int16 : DType::Int8, {std::ssize(packed)}, packed);
}

Array pack_weights(const Filters<float>& filters, const Tiling& tiling) {
  const std::vector<float> packed = in_tiles(filters, tiling, false);
  return Array::from_floats(DType::Float32, {std::ssize(packed)}, packed);
}

Multiplier encoded(Multiplier multiplier, Rescaling form) {
  if (form == Rescaling::Narrowed)
    return {std::min(((multiplier.fraction >> 15) + 1) >> 1, 32767) << 16, multiplier.exponent};
  if (form != Rescaling::Doubled) return multiplier;
  return {static_cast<std::int32_t>(2 * static_cast<std::uint32_t>(multiplier.fraction)), -multiplier.exponent};
}

Array pack_scales(const std::vector<std::int64_t>& biases, const std::vector<Multiplier>& multipliers,
                  const Tiling& tiling, Rescaling form) {
  std::vector<std::int64_t> words;
  for (std::int64_t start = 0; start < std::ssize(biases); start += tiling.lanes) {
    std::vector<std::int64_t> channels;
    for (std::int64_t lane = 0; lane < tiling.lanes; ++lane) {
      const std::int64_t channel = start + (tiling.splits_lanes ? (lane % 4 * 2) + (lane / 4) : lane);
      channels.push_back(std::min<std::int64_t>(channel, std::ssize(biases) - 1));
    }
    for (const std::int64_t channel : channels) words.push_back(biases[channel]);
    if (form == Rescaling::Wide) {
      for (const std::int64_t channel : channels) words.push_back(biases[channel] >> 32);
    }
    if (multipliers.empty()) continue;
    for (const std::int64_t channel : channels) words.push_back(encoded(multipliers[channel], form).fraction);
    for (std::size_t lane = 0; lane < channels.size(); ++lane) {
      if (lane % 4 == 0) words.push_back(0);
      words.back() |= std::int64_t{encoded(multipliers[channels[lane]], form).exponent & 255} << (8 * (lane % 4));
    }
  }
  return Array::from_ints(DType::Int32, {std::ssize(words)}, words);
}

Array pack_scales(const std::vector<float>& biases, const std::vector<float>& scales) {
  std::vector<float> packed;
  for (std::size_t start = 0; start < biases.size(); start += 4) {
    for (const std::vector<float>* values : {&biases, &scales}) {
      for (std::size_t i = start; i < start + 4 && !values->empty(); ++i)
        packed.push_back(i < values->size() ? (*values)[i] : 0);
    }
  }
  return Array::from_floats(DType::Float32, {std::ssize(packed)}, packed);
}

}  // namespace tflpipe::c
