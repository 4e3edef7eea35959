#include "verify/probe.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tflpipe/samples.h"

namespace tflpipe {
namespace {

/// How seeded values are bent.
struct Probe {
  float factor = 1;
  /// 1 or -1 gives all of them that sign.
  float sign = 0;
  /// Every so many are 0, as padding is.
  std::size_t zero_period = 0;
};

/// The mild ones first: the first few are always tried, and the others until one tells something.
constexpr auto probes = std::to_array<Probe>(
    {{1}, {4, 0, 3}, {1, 1}, {1, -1}, {1, 0, 1}, {0.1F}, {0.01F}, {30}, {1e3F}, {1e3F, 1}, {1e3F, -1}, {1e6F}});
constexpr std::size_t always_tried = 3;

// An operator such as WHERE may have found nothing in the trial.
Shape shape_to_probe(Tensor source, const Trial& trial) {
  std::vector<std::int64_t> sizes = (trial.value(source) ? trial.value(source).shape() : source.shape()).sizes();
  if (std::ranges::count(source.shape().dims(), Dim(0)) == 0) std::ranges::replace(sizes, 0, 3);
  return Shape::of(sizes);
}

Array probe_value(Tensor source, const Shape& shape, const Probe& probe, std::uint64_t seed) {
  Array seeded = seeded_value(source, shape, seed);
  if (!holds_reals(source.type()) && !is_integer(source.dtype())) return seeded;
  Array real = dequantize(seeded, source.quantization());
  for (std::size_t index = 0; float& value : real.mutable_view<float>()) {
    // Plain integers may be indices or sizes.
    if (holds_reals(source.type())) value = probe.factor * (probe.sign == 0 ? value : std::copysign(value, probe.sign));
    if (probe.zero_period > 0 && ++index % probe.zero_period == 0) value = 0;
  }
  return holds_reals(source.type()) ? quantize(real, source.dtype(), source.quantization())
                                    : Array::from_floats(source.dtype(), shape, real.view<float>());
}

}  // namespace

bool holds_under_probes(const Region& region, const Trial& trial, const Tolerance& tolerance) {
  Region::Values values;
  for (const Tensor source : region.fixed) values[source] = trial.value(source);
  Variety variety;
  std::size_t tried = 0;
  for (std::uint64_t seed = 0; const Probe& probe : probes) {
    if (tried >= always_tried && variety.is_informative()) break;
    try {
      for (const Tensor source : region.data)
        values[source] = probe_value(source, shape_to_probe(source, trial), probe, ++seed);
      const Array expected = region.run_before(values);
      if (compare(expected, region.expected_type(), region.run_after(values), region.after.result.type(), tolerance)
              .mismatch)
        return false;
      variety.add(expected, region.expected_type());
      ++tried;
    } catch (const ModelError&) {
      // Such as an integer division by one of the zeros.
      continue;
    }
  }
  return variety.is_informative() || (tried == probes.size() && variety.only_value());
}

}  // namespace tflpipe
