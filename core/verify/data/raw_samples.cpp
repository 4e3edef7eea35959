#include "verify/data/raw_samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tflpipe/error.h"
#include "verify/data/seekable_file.h"

namespace tflpipe::data {
namespace {

/// Of the first float32 values that are not 0, the share that has a usual magnitude. Other bytes give about 1 in 4.
std::optional<double> share_of_usual_floats(const SeekableFile& file, std::size_t fewest) {
  const auto count = static_cast<std::int64_t>(std::min<std::uint64_t>(file.size() / sizeof(float), 1 << 14));
  const Array start(DType::Float32, {count}, Bytes::copy_of(file.read(0, count * sizeof(float))));
  std::vector<float> values = start.to_floats();
  std::erase(values, 0.0F);
  // A few values, or one repeated, prove nothing.
  std::ranges::sort(values, [](float a, float b) { return std::strong_order(a, b) < 0; });
  values.erase(std::ranges::unique(values).begin(), values.end());
  if (values.size() < fewest) return std::nullopt;
  const auto is_usual = [](float value) { return std::abs(value) > 1e-12F && std::abs(value) < 1e7F; };
  return static_cast<double>(std::ranges::count_if(values, is_usual)) / static_cast<double>(values.size());
}

bool seems_of_another_type(const SeekableFile& file, DType dtype, std::int64_t elements) {
  if (dtype == DType::Float32) return share_of_usual_floats(file, 4).value_or(1) < 0.6;
  return is_integer(dtype) && file.size() % (elements * sizeof(float)) == 0 &&
         share_of_usual_floats(file, 4).value_or(0) > 0.98;
}

}  // namespace

Shape shape_of_samples(Tensor input, std::int64_t count) {
  const Shape& shape = input.shape();
  const Shape sample = takes_batch_of_one(shape) ? shape.without(0) : shape;
  if (!shape.has_rank() || sample.element_count() == 0 || bit_width(input.dtype()) == 0 ||
      std::ranges::count(sample.dims(), Dim(1, true)) > 0) {
    throw UsageError(fmt::format("{} is {}, so the size of a sample is not known; give .npy files", describe(input),
                                 to_string(input.type())));
  }
  return sample.fixed().inserted(0, count);
}

StoredArray open_raw_samples(const std::string& path, Tensor input, std::optional<DType> stated) {
  const auto file = std::make_shared<SeekableFile>(path);
  const DType dtype = stated.value_or(bit_width(input.dtype()) < 8 ? DType::Int8 : input.dtype());
  const std::int64_t elements = shape_of_samples(input, 1).element_count();
  const std::uint64_t sample_bytes = elements * bit_width(dtype) / 8;
  constexpr std::string_view advice = "add its type to prepare, such as dtype=float32 or dtype=uint8";
  if (file->size() % sample_bytes != 0) {
    throw UsageError(fmt::format("{} has {} bytes, but a sample for {} has {} as {}; if it is not cut short, {}",
                                 printable(path), file->size(), describe(input), sample_bytes, to_string(dtype),
                                 advice));
  }
  if (!stated && seems_of_another_type(*file, dtype, elements)) {
    throw UsageError(fmt::format("{} takes {}, which {} does not seem to hold; {}", describe(input), to_string(dtype),
                                 printable(path), advice));
  }
  return {printable(path), file, 0, dtype,
          shape_of_samples(input, static_cast<std::int64_t>(file->size() / sample_bytes))};
}

}  // namespace tflpipe::data
