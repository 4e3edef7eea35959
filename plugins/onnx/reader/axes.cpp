// Operators that work on each line of elements along an axis.

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "reader/kernel.h"

namespace tflpipe::onnx::reader {
namespace {

/// As `along`, for an `edit` that takes both reals and integers.
Array along_numbers(const Array& x, int axis, std::int64_t length, DType result, const auto& edit) {
  return is_float(x.dtype()) ? along<double>(x, axis, length, result, edit)
                             : along<std::int64_t>(x, axis, length, result, edit);
}

/// One axis after the other. `fold` gives the result for a line.
Kernels::mapped_type reduction(auto fold, bool takes_axes_as_input = false) {
  return [=](const Operands& in) {
    Array x = in[0];
    Integers axes = takes_axes_as_input ? in.has(1) ? in.sizes(1) : Integers() : in.integers("axes", {});
    if (axes.empty()) axes = sequence(x.shape().rank());
    for (std::int64_t& axis : axes) axis = x.shape().normalize(axis);
    std::ranges::sort(axes, std::greater());
    for (const std::int64_t each : axes) {
      const int axis = static_cast<int>(each);
      x = along_numbers(x, axis, 1, x.dtype(), [&]<class T>(std::vector<T>& line) { line.assign(1, T(fold(line))); });
      if (in.integer("keepdims", 1) == 0) x = x.reshaped(x.shape().without(axis));
    }
    return x;
  };
}

/// The indices of a line from the best to the `count`th best. Of equals, the first is better.
template <class T>
Integers ranking(const std::vector<T>& line, std::int64_t count, bool largest) {
  require(count >= 0 && count <= std::ssize(line), "the axis has too few elements");
  Integers order = sequence(std::ssize(line));
  std::ranges::partial_sort(order, order.begin() + count, {}, [&](std::int64_t index) {
    const long double value = line[index];
    return std::pair(std::isnan(value) ? INFINITY : largest ? -value : value, index);
  });
  order.resize(count);
  return order;
}

Array best_indices(const Array& x, int axis, std::int64_t count, bool largest) {
  return along_numbers(x, axis, count, DType::Int64, [&](auto& line) {
    const Integers order = ranking(line, count, largest);
    line.assign(order.begin(), order.end());
  });
}

Results index_of_extreme(const Operands& in, bool largest) {
  require(in.integer("select_last_index", 0) == 0, "it takes the last of equals");
  const Array indices = best_indices(in[0], in.axis(0), 1, largest);
  return in.integer("keepdims", 1) == 0 ? indices.reshaped(indices.shape().without(in.axis(0))) : indices;
}

Results top_k(const Operands& in) {
  const std::int64_t count = in.sizes(1).at(0);
  const bool largest = in.integer("largest", 1) != 0;
  const Array values = along_numbers(in[0], in.axis(-1), count, in[0].dtype(), [&](auto& line) {
    const auto whole = line;
    for (std::size_t place = 0; const std::int64_t index : ranking(whole, count, largest)) line[place++] = whole[index];
  });
  return std::vector{values, best_indices(in[0], in.axis(-1), count, largest)};
}

Results running_sums(const Operands& in) {
  const int axis = in[0].shape().normalize(in[1].to_ints().at(0));
  const bool backwards = in.integer("reverse", 0) != 0;
  const bool exclusive = in.integer("exclusive", 0) != 0;
  return along_numbers(in[0], axis, in[0].shape()[axis], in[0].dtype(), [&]<class T>(std::vector<T>& line) {
    if (backwards) std::ranges::reverse(line);
    if (exclusive) std::exclusive_scan(line.begin(), line.end(), line.begin(), T());
    else std::inclusive_scan(line.begin(), line.end(), line.begin());
    if (backwards) std::ranges::reverse(line);
  });
}

Array in_place(const Array& x, int axis, const std::function<void(Reals&)>& edit) {
  return along<double>(x, axis, x.shape()[axis], x.dtype(), edit);
}

Results softmax(const Operands& in, bool takes_logarithm) {
  return in_place(in[0], in.axis(-1), [&](Reals& line) {
    const double largest = std::ranges::max(line);
    double sum = 0;
    for (double& value : line) sum += std::exp(value -= largest);
    for (double& value : line) value = takes_logarithm ? value - std::log(sum) : std::exp(value) / sum;
  });
}

Results layer_normalization(const Operands& in) {
  require(in.axis(-1) == in[0].shape().rank() - 1, "it normalises more than the last axis");
  const Array standard = in_place(in[0], in.axis(-1), [epsilon = in.real("epsilon", 1e-5)](Reals& line) {
    const auto count = static_cast<double>(line.size());
    const double mean = std::reduce(line.begin(), line.end()) / count;
    for (double& value : line) value -= mean;
    const double variance = std::inner_product(line.begin(), line.end(), line.begin(), 0.0) / count;
    for (double& value : line) value /= std::sqrt(variance + epsilon);
  });
  return combined("Add", combined("Mul", standard, in[1]), in[2]);
}

Results response_normalization(const Operands& in) {
  const std::int64_t size = in.integer("size", 0);
  const double alpha = in.real("alpha", 1e-4) / static_cast<double>(size);
  return in_place(in[0], 1, [&, bias = in.real("bias", 1), beta = in.real("beta", 0.75)](Reals& line) {
    const Reals given = line;
    for (std::int64_t index = 0; index < std::ssize(line); ++index) {
      const auto first = given.begin() + std::max<std::int64_t>(index - ((size - 1) / 2), 0);
      const auto end = given.begin() + std::min(index + (size / 2) + 1, std::ssize(line));
      line[index] /= std::pow(bias + (alpha * std::inner_product(first, end, first, 0.0)), beta);
    }
  });
}

/// Where the cell of a resized axis lies in the input.
double source_of(std::int64_t cell, std::int64_t from, std::int64_t to, const std::string& mode) {
  const auto ratio = [](std::int64_t a, std::int64_t b) {
    return b == 0 ? 0 : static_cast<double>(a) / static_cast<double>(b);
  };
  if (mode == "half_pixel") return ratio(((2 * cell) + 1) * from, 2 * to) - 0.5;
  if (mode == "align_corners") return ratio(cell * (from - 1), to - 1);
  require(mode == "asymmetric", "it has an unknown coordinate_transformation_mode");
  return ratio(cell * from, to);
}

Results resize(const Operands& in) {
  const bool is_linear = in.text("mode", "nearest") == "linear";
  require(is_linear || in.text("nearest_mode", "round_prefer_floor") == "floor", "it has an unknown mode");
  const std::string coordinates = in.text("coordinate_transformation_mode", "half_pixel");
  Array x = in[0];
  for (int axis = x.shape().rank() - 1; axis >= 0; --axis) {
    const std::int64_t from = x.shape()[axis];
    const std::int64_t to = in.sizes(3).at(axis);
    if (from == to) continue;
    require(from > 0, "its input is empty");
    Reals sources;
    sources.reserve(to);
    for (std::int64_t cell = 0; cell < to; ++cell)
      sources.push_back(std::clamp<double>(source_of(cell, from, to, coordinates), 0, static_cast<double>(from - 1)));
    x = along<double>(x, axis, to, x.dtype(), [&](Reals& line) {
      const Reals given = std::exchange(line, sources);
      for (double& cell : line) {
        const auto below = static_cast<std::size_t>(cell);
        const double share = is_linear ? cell - static_cast<double>(below) : 0;
        cell = share == 0 ? given[below] : std::lerp(given[below], given[below + 1], share);
      }
    });
  }
  return x;
}

// The last axis holds a real part, and maybe an imaginary one.
Results fourier_transform(const Operands& in) {
  const Shape& shape = in[0].shape();
  require(in.axis(1) == 1 && in.integer("inverse", 0) == 0, "it is not a forward transform along axis 1");
  const std::int64_t length = shape[1];
  const std::int64_t parts = shape[-1];
  const Shape result = shape.with(1, in.integer("onesided", 0) != 0 ? (length / 2) + 1 : length).with(-1, 2);
  const std::int64_t stride = shape.with(0, 1).with(1, 1).with(-1, 1).element_count();
  std::vector<std::complex<double>> turns;
  turns.reserve(length);
  for (std::int64_t step = 0; step < length; ++step)
    turns.push_back(std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(length)));

  const Reals signal = reals_of(in[0]);
  Reals spectrum;
  for (std::int64_t index = 0; 2 * index < result.element_count(); ++index) {
    const std::int64_t frequency = index / stride % result[1];
    std::int64_t place = ((index / stride / result[1] * length * stride) + (index % stride)) * parts;
    std::complex<double> sum;
    for (std::int64_t time = 0; time < length; ++time, place += stride * parts)
      sum += std::complex(signal[place], parts == 2 ? signal[place + 1] : 0) * turns[time * frequency % length];
    spectrum.insert(spectrum.end(), {sum.real(), sum.imag()});
  }
  return packed(in[0].dtype(), result, spectrum);
}

}  // namespace

Kernels axis_kernels() {
  const auto sum = [](const auto& line) { return std::reduce(line.begin(), line.end()); };
  const auto mean = [=](const auto& line) { return static_cast<double>(sum(line)) / static_cast<double>(line.size()); };
  const auto product = []<class T>(const std::vector<T>& line) {
    // Unsigned, so that it may wrap around.
    using Factor = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    return std::accumulate(line.begin(), line.end(), Factor(1), std::multiplies<Factor>());
  };
  const auto norm = [](const auto& line) {
    return std::sqrt(std::inner_product(line.begin(), line.end(), line.begin(), 0.0));
  };
  // The result for no elements is not defined.
  const auto largest = [](const auto& line) { return line.empty() ? 0 : std::ranges::max(line); };
  const auto least = [](const auto& line) { return line.empty() ? 0 : std::ranges::min(line); };
  return {
      {"ArgMax", [](const Operands& in) { return index_of_extreme(in, true); }},
      {"ArgMin", [](const Operands& in) { return index_of_extreme(in, false); }},
      {"CumSum", running_sums},
      {"DFT", fourier_transform},
      {"LRN", response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", [](const Operands& in) { return softmax(in, true); }},
      {"ReduceL2", reduction(norm)},
      {"ReduceMax", reduction(largest)},
      {"ReduceMean", reduction(mean)},
      {"ReduceMin", reduction(least)},
      {"ReduceProd", reduction(product)},
      {"ReduceSum", reduction(sum, true)},
      {"Resize", resize},
      {"Softmax", [](const Operands& in) { return softmax(in, false); }},
      {"TopK", top_k},
  };
}

}  // namespace tflpipe::onnx::reader
