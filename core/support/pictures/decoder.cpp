#include "decoder.h"

#include <magick/api.h>

#include <boost/endian/conversion.hpp>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

namespace tflpipe::pictures {
namespace {

constexpr magick_int64_t max_pixels = 128'000'000;

using Picture = std::unique_ptr<Image, decltype(&DestroyImageList)>;

/// The worst that the library has reported.
struct Trouble : ExceptionInfo {
  Trouble() : ExceptionInfo() { GetExceptionInfo(this); }
  Trouble(const Trouble&) = delete;
  Trouble& operator=(const Trouble&) = delete;
  ~Trouble() { DestroyExceptionInfo(this); }

  [[noreturn]] void refuse() const {
    if (severity == ResourceLimitError)
      throw std::runtime_error("it is over the limit of 128 megapixels, or of memory");
    throw std::runtime_error(std::string("it is cut short or damaged: ") + (reason != nullptr ? reason : "no pixels"));
  }

  Picture checked(Image* image) const {
    Picture picture(image, DestroyImageList);
    if (!picture || severity >= ErrorException) refuse();
    return picture;
  }
};

void prepare_library() {
  static std::once_flag once;
  std::call_once(once, [] {
    Trouble trouble;
    InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, &trouble);
    SetMagickResourceLimit(PixelsResource, max_pixels);
  });
  // This holds for the calling thread. Callers decode several pictures at once.
  SetMagickResourceLimit(ThreadsResource, 1);
}

/// libjpeg only warns of missing data, and paints it grey. Padding between segments is common and harmless, but only
/// the first warning is kept, so the last scan must then be seen to end.
bool has_lost_pixels(std::string_view jpeg, std::string_view warning) {
  if (warning.starts_with("Corrupt JPEG data") && warning.find("extraneous bytes") == std::string_view::npos)
    return true;
  return warning.starts_with("Premature end") ||
         jpeg.find("\xFF\xD9", jpeg.rfind("\xFF\xDA")) == std::string_view::npos;
}

/// The contents of a chunk that the library passes over; empty if there is none.
std::string_view png_chunk(const Request& request, std::string_view name) {
  const std::string_view file = request.file;
  for (std::size_t at = 8; request.format == "PNG" && at + 8 <= file.size();) {
    const std::size_t size = boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&file[at]));
    if (file.substr(at + 4, 4) == name) return file.substr(at + 8, size);
    at += size + 12;
  }
  return {};
}

/// The library reads the first frame of such a PNG, and none of such a WebP.
bool is_animated(const Request& request) {
  if (request.format != "WEBP") return !png_chunk(request, "fdAT").empty();
  return request.file.size() > 20 && request.file.substr(12, 4) == "VP8X" && (request.file[20] & 2) != 0;
}

Picture read(const Request& request) {
  const std::unique_ptr<ImageInfo, decltype(&DestroyImageInfo)> info(CloneImageInfo(nullptr), DestroyImageInfo);
  request.format.copy(info->magick, sizeof info->magick - 1);
  info->subrange = 2;
  constexpr const char* several_frames = "it holds several frames; save each as a file of its own";
  if (is_animated(request)) throw std::runtime_error(several_frames);
  Trouble trouble;
  Picture picture = trouble.checked(BlobToImage(info.get(), request.file.data(), request.file.size(), &trouble));
  if (request.format == "JPEG" && trouble.reason != nullptr && has_lost_pixels(request.file, trouble.reason))
    trouble.refuse();
  if (picture->next != nullptr) throw std::runtime_error(several_frames);
  return picture;
}

OrientationType orientation_of(Image& picture, const Request& request) {
  std::size_t size = 0;
  const auto* profile = reinterpret_cast<const char*>(GetImageProfile(&picture, "EXIF", &size));
  const std::string_view exif = profile != nullptr ? std::string_view(profile, size) : png_chunk(request, "eXIf");
  if (exif.empty()) return picture.orientation;

  // The library reads EXIF data only behind the mark that it has in a JPEG file.
  const std::string marked = std::string("Exif\0\0", 6).append(exif);
  SetImageProfile(&picture, "EXIF", reinterpret_cast<const unsigned char*>(marked.data()), marked.size());
  const ImageAttribute* tag = GetImageAttribute(&picture, "EXIF:Orientation");
  const long number = tag != nullptr && tag->value != nullptr ? std::strtol(tag->value, nullptr, 10) : 0;
  const bool is_known = number >= TopLeftOrientation && number <= LeftBottomOrientation;
  return is_known ? static_cast<OrientationType>(number) : picture.orientation;
}

Picture resized(const Picture& picture, Size size, Fit::Filter filter) {
  Trouble trouble;
  if (filter != Fit::Filter::Bilinear) {
    const FilterTypes smooth = filter == Fit::Filter::Bicubic ? CatromFilter : TriangleFilter;
    return trouble.checked(ResizeImage(picture.get(), size.width, size.height,
                                       filter == Fit::Filter::Nearest ? PointFilter : smooth, 1, &trouble));
  }
  // The library widens a filter as an axis shrinks. Its `blur` undoes that, for one axis at a time.
  const auto blur = [](std::int64_t to, unsigned long from) {
    return std::min(1.0, static_cast<double>(to) / static_cast<double>(from));
  };
  const Picture narrowed = trouble.checked(ResizeImage(picture.get(), size.width, picture->rows, TriangleFilter,
                                                       blur(size.width, picture->columns), &trouble));
  return trouble.checked(
      ResizeImage(narrowed.get(), size.width, size.height, TriangleFilter, blur(size.height, picture->rows), &trouble));
}

/// Copies the part of the picture that lies within the request's pixels.
void paste(const Picture& picture, const Placement& placement, const Request& request) {
  std::ranges::fill(request.pixels, request.fit.fill);
  const std::int64_t left = std::max<std::int64_t>(placement.left, 0);
  const std::int64_t right = std::min<std::int64_t>(placement.left + placement.size.width, request.width);
  const std::int64_t bottom = std::min<std::int64_t>(placement.top + placement.size.height, request.height);
  Trouble trouble;
  // The library would round down to 8 bits, and so darken the picture.
  std::vector<std::uint16_t> fine((right - left) * request.channels.size());
  for (std::int64_t row = std::max<std::int64_t>(placement.top, 0); row < bottom; ++row) {
    unsigned char* start = &request.pixels[((row * request.width) + left) * request.channels.size()];
    if (DispatchImage(picture.get(), left - placement.left, row - placement.top, right - left, 1,
                      request.channels.c_str(), ShortPixel, fine.data(), &trouble) == MagickFail) {
      trouble.refuse();
    }
    std::ranges::transform(fine, start, [](std::uint16_t value) { return (value + 128) / 257; });
  }
}

void decode(const Request& request) {
  prepare_library();
  Picture picture = read(request);
  Trouble trouble;
  if (TransformColorspace(picture.get(), RGBColorspace) == MagickFail) trouble.refuse();
  if (request.channels.size() != 4) picture->matte = MagickFalse;

  // Turning comes second, when the picture is small.
  const OrientationType orientation = orientation_of(*picture, request);
  const auto turned = [&](Size size) {
    return orientation >= LeftTopOrientation ? Size{size.width, size.height} : size;
  };
  const Size stored{static_cast<std::int64_t>(picture->rows), static_cast<std::int64_t>(picture->columns)};
  const Placement placement = place(turned(stored), {request.height, request.width}, request.fit);
  picture = resized(picture, turned(placement.size), request.fit.filter);
  paste(trouble.checked(AutoOrientImage(picture.get(), orientation, &trouble)), placement, request);
}

}  // namespace

bool tflpipe_decode_picture(const Request& request, std::string& reason) try {
  decode(request);
  return true;
} catch (const std::runtime_error& error) {
  reason = error.what();
  return false;
}

}  // namespace tflpipe::pictures
