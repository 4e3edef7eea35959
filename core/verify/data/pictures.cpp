#include "verify/data/pictures.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>

#include "support/files/read.h"
#include "tflpipe/error.h"
#include "verify/data/picture_files.h"

namespace tflpipe::data {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{2} << 30;

auto* load_decoder() try {
  const boost::dll::shared_library module(
      boost::dll::this_line_location().parent_path() / "libtflpipe_pictures.so",
      boost::dll::load_mode::rtld_lazy | static_cast<boost::dll::load_mode::type>(RTLD_NODELETE));
  return &module.get<decltype(pictures::tflpipe_decode_picture)>("tflpipe_decode_picture");
} catch (const boost::system::system_error& error) {
  throw Error(fmt::format("cannot load the picture decoder: {}", printable(error.what())));
}

PictureLayout layout_of(Tensor input) {
  const Shape& shape = input.shape();
  const auto layout = picture_layout(shape.rank() == 2 ? shape.inserted(2, 1) : shape);
  if (!layout || (shape.rank() == 4 && shape[0] != 1) || layout->height < 2 || layout->width < 2 ||
      !(is_float(input.dtype()) || is_integer(input.dtype()))) {
    throw UsageError(fmt::format("{} is {}, which is not one picture of a known size; give a .npy or .npz file",
                                 describe(input), to_string(input.type())));
  }
  return *layout;
}

}  // namespace

PictureFolder::PictureFolder(const std::string& folder, Tensor input, const PictureScaling& given)
    : files_(list_pictures(folder)),
      type_(input.type()),
      layout_(layout_of(input)),
      scaling_(scaling_for(input, DType::UInt8, given, "the pictures in " + printable(folder))),
      decode_(load_decoder()) {}

Array PictureFolder::pixels_of(const std::string& path) const try {
  const Bytes file = files::read_file(path, max_file_bytes);
  Array pixels = Array::uninitialized(DType::UInt8, {layout_.height, layout_.width, layout_.channels});
  const pictures::Request request{file.text(),      picture_format(file.text()),        layout_.height, layout_.width,
                                  layout_.channels, pixels.mutable_view<std::uint8_t>()};
  std::string reason = "it is cut short, or is not what its name says";
  if (!request.format.empty() && decode_(request, reason)) return pixels;
  throw UsageError(fmt::format("cannot read the picture {}: {}", printable(path), printable(reason)));
} catch (const files::FileError& error) {
  throw UsageError(error.what());
}

Array PictureFolder::operator[](std::size_t index) const {
  Array pixels = pixels_of(files_.at(index));
  if (layout_.channels_first) pixels = pixels.transposed({2, 0, 1});
  pixels = pixels.reshaped(type_.shape.fixed());
  if (scaling_) return encoded(scaling_->to_real(pixels), type_);
  return Array::from_floats(type_.dtype, pixels.shape(), pixels.to_floats());
}

}  // namespace tflpipe::data
