#include "data/pictures.h"

#include <fmt/core.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <filesystem>

#include "data/input_arrays.h"
#include "tflpipe/error.h"

namespace tflpipe::data {
namespace {

constexpr std::int64_t max_pixels = 128'000'000;

bool is_picture(const std::filesystem::path& path) {
  const std::string extension = boost::to_lower_copy(path.extension().string());
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg" || extension == ".bmp";
}

std::vector<std::string> list_pictures(const std::string& folder) {
  std::vector<std::string> files;
  try {
    for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().native().starts_with('.')) entry.disable_recursion_pending();
      else if (entry->is_regular_file() && is_picture(entry->path())) files.push_back(entry->path());
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw UsageError(fmt::format("cannot list {}: {}", printable(folder), error.code().message()));
  }
  if (files.empty())
    throw UsageError(fmt::format("the folder {} holds no PNG, JPEG or BMP pictures", printable(folder)));
  std::ranges::sort(files);
  return files;
}

bool is_channel_count(std::int64_t size) { return size == 1 || size == 3 || size == 4; }

}  // namespace

PictureFolder::PictureFolder(const std::string& folder, Graph graph, PictureScaling scaling,
                             std::span<const Tensor> fed_back)
    : files_(list_pictures(folder)), scaling_(std::move(scaling)) {
  if (scaling_.mean.empty()) scaling_.mean = {0};
  if (scaling_.std.empty()) scaling_.std = {255};
  std::vector<Tensor> needed;
  for (const Tensor input : graph.inputs()) {
    const bool is_state = std::ranges::count(fed_back, input) > 0;
    states_.push_back(is_state ? initial_state(input) : Array());
    if (!is_state) needed.push_back(input);
  }
  if (needed.size() != 1) {
    throw UsageError(fmt::format("pictures can feed one input, but the model has {}; give a .npz file", needed.size()));
  }
  const Tensor input = needed[0];
  type_ = input.type();
  Shape picture = type_.shape;
  if (picture.rank() == 4 && picture[0] == 1) picture = picture.without(0);
  if (picture.rank() == 2) picture = picture.inserted(2, 1);
  const bool has_channels = picture.rank() == 3 && (is_channel_count(picture[2]) || is_channel_count(picture[0]));
  channels_first_ = has_channels && !is_channel_count(picture[2]);
  if (channels_first_) picture = Permutation{1, 2, 0}.apply(picture);
  if (!has_channels || picture[0] < 2 || picture[1] < 2 || !(is_float(type_.dtype) || is_integer(type_.dtype))) {
    throw UsageError(fmt::format("{} is {}, which is not one picture of a known size; give a .npy or .npz file",
                                 describe(input), to_string(type_)));
  }
  height_ = static_cast<int>(picture[0]);
  width_ = static_cast<int>(picture[1]);
  channels_ = static_cast<int>(picture[2]);

  for (std::vector<double>* values : {&scaling_.mean, &scaling_.std}) {
    if (values->size() == 1) values->resize(channels_, values->front());
    if (values->size() != static_cast<std::size_t>(channels_)) {
      throw UsageError(
          fmt::format("mean and std need one value, or one for each of the input's {} channels", channels_));
    }
  }
  if (std::ranges::count(scaling_.std, 0.0) > 0) throw UsageError("std must not be 0");
}

std::vector<unsigned char> PictureFolder::resized_pixels(const std::string& file) const try {
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  if (stbi_info(file.c_str(), &width, &height, &stored_channels) != 0 &&
      std::abs(std::int64_t{width} * height) > max_pixels) {
    throw UsageError("it is over the limit of 128 megapixels");
  }
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load(file.c_str(), &width, &height, &stored_channels, channels_), stbi_image_free);
  if (!pixels) throw UsageError(printable(stbi_failure_reason() != nullptr ? stbi_failure_reason() : "it is damaged"));
  if (width == 0 || height == 0) throw UsageError("it has no pixels");

  std::vector<unsigned char> resized(static_cast<std::size_t>(height_) * width_ * channels_);
  if (stbir_resize_uint8_generic(pixels.get(), width, height, 0, resized.data(), width_, height_, 0, channels_,
                                 STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE,
                                 STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw Error(fmt::format("cannot resize the picture {}", printable(file)));
  }
  return resized;
} catch (const UsageError& error) {
  throw UsageError(fmt::format("cannot read the picture {}: {}", printable(file), error.what()));
}

std::vector<Array> PictureFolder::operator[](std::size_t index) const {
  std::vector<Array> values = states_;
  for (Array& value : values) {
    if (!value) value = picture(index);
  }
  return values;
}

Array PictureFolder::picture(std::size_t index) const {
  const std::vector<unsigned char> pixels = resized_pixels(files_.at(index));
  // An integer input with no scale takes the pixels themselves.
  const bool scaled = is_float(type_.dtype) || type_.is_quantized();
  const std::size_t plane = pixels.size() / channels_;
  std::vector<float> values(pixels.size());
  for (std::size_t place = 0; place < plane; ++place) {
    for (int channel = 0; channel < channels_; ++channel) {
      const std::size_t from = (place * channels_) + channel;
      const double value = scaled ? (pixels[from] - scaling_.mean[channel]) / scaling_.std[channel] : pixels[from];
      values[channels_first_ ? (channel * plane) + place : from] = static_cast<float>(value);
    }
  }
  if (!type_.is_quantized()) return Array::from_floats(type_.dtype, type_.shape.fixed(), values);
  return quantize(Array::from_floats(DType::Float32, type_.shape.fixed(), values), type_.dtype, type_.quantization);
}

}  // namespace tflpipe::data
