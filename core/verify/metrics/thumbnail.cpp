#include "verify/metrics/thumbnail.h"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image_write.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <cmath>
#include <string>
#include <vector>

namespace tflpipe::metrics {
namespace {

constexpr std::int64_t longest_side = 160;
constexpr int jpeg_quality = 75;

std::string jpeg_of(const std::vector<unsigned char>& pixels, int height, int width) {
  std::string file;
  const auto append = [](void* to, void* bytes, int size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), size);
  };
  stbi_write_jpg_to_func(append, &file, width, height, 3, pixels.data(), jpeg_quality);
  return file;
}

std::string base64_of(const std::string& bytes) {
  namespace base64 = boost::beast::detail::base64;
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

}  // namespace

Value thumbnail(std::int64_t height, std::int64_t width, const std::function<Colour(std::int64_t pixel)>& colour_at) {
  const std::int64_t longer = std::max({height, width, longest_side});
  const std::int64_t rows = std::max<std::int64_t>(1, height * longest_side / longer);
  const std::int64_t columns = std::max<std::int64_t>(1, width * longest_side / longer);
  std::vector<Colour> sums(rows * columns);
  std::vector<float> counts(sums.size());
  for (std::int64_t pixel = 0; pixel < height * width; ++pixel) {
    const std::int64_t place = (pixel / width * rows / height * columns) + (pixel % width * columns / width);
    std::ranges::transform(sums[place], colour_at(pixel), sums[place].begin(), std::plus{});
    ++counts[place];
  }
  std::vector<unsigned char> pixels;
  for (std::size_t place = 0; place < sums.size(); ++place) {
    for (const float sum : sums[place])
      pixels.push_back(static_cast<unsigned char>(std::lround(255 * sum / counts[place])));
  }
  const std::string jpeg = jpeg_of(pixels, static_cast<int>(rows), static_cast<int>(columns));
  return Value::Map{{"width", columns}, {"height", rows}, {"jpeg", base64_of(jpeg)}};
}

}  // namespace tflpipe::metrics
