#include "verify/data/picture_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <filesystem>

#include "support/files/descriptor.h"
#include "tflpipe/error.h"

namespace tflpipe::data {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::string_view readable_formats = "JPEG, PNG, WebP, TIFF, BMP, GIF or PNM";
constexpr std::string_view readable_extensions =
    ".bmp .gif .jfif .jpe .jpeg .jpg .pam .pbm .pgm .png .pnm .ppm .tif .tiff .webp ";
/// Other pictures, cameras' raw files (which start as TIFF does), films, sound and arrays.
constexpr std::string_view other_samples =
    ".avif .dcm .dds .exr .hdr .heic .heif .ico .j2k .jp2 .jxl .pcx .pfm .psd .qoi .svg .tga "
    ".arw .cr2 .cr3 .dng .nef .orf .raf .raw .rw2 .avi .mkv .mov .mp4 .webm .flac .mp3 .ogg .wav .npy .npz ";

bool has_at(std::string_view file, std::size_t offset, std::string_view text) {
  return file.substr(std::min(offset, file.size())).starts_with(text);
}

bool is_pnm(std::string_view file) {
  const std::size_t next = file.find_first_not_of(" \t\r\n", 2);
  return next != std::string_view::npos && next > 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '7' &&
         (std::isdigit(static_cast<unsigned char>(file[next])) != 0 || file[next] == '#' ||
          has_at(file, next, "WIDTH"));
}

bool has_extension_in(const fs::path& path, std::string_view extensions) {
  const std::string extension = boost::to_lower_copy(path.extension().string());
  return extension.size() > 1 && extensions.find(extension + ' ') != std::string_view::npos;
}

bool is_picture(const fs::directory_entry& entry) {
  if (has_extension_in(entry.path(), readable_extensions)) return true;
  std::array<char, 16> buffer{};
  const std::size_t size =
      entry.is_regular_file()
          ? files::Descriptor::regular_file(entry.path()).read(std::as_writable_bytes(std::span(buffer)))
          : 0;
  const std::string_view start(buffer.data(), size);
  if (has_extension_in(entry.path(), other_samples) || has_at(start, 4, "ftyp")) {
    throw UsageError(fmt::format("cannot read {}: a folder's samples must be {} pictures; convert it, or move it away",
                                 printable(entry.path().native()), readable_formats));
  }
  if (!entry.exists()) throw UsageError(fmt::format("the link {} leads nowhere", printable(entry.path().native())));
  return !picture_format(start).empty();
}

/// `above` are the folders on the way here, to which a link may lead back.
void add_pictures(const fs::path& folder, std::vector<fs::path> above, std::vector<std::string>& files) {
  const fs::path place = fs::canonical(folder);
  if (std::ranges::count(above, place) > 0) return;
  above.push_back(place);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().native().starts_with('.')) continue;
    if (entry.is_directory()) add_pictures(entry.path(), above, files);
    else if (is_picture(entry)) files.push_back(entry.path());
  }
}

}  // namespace

std::string_view picture_format(std::string_view file) {
  if (file.starts_with("\xFF\xD8\xFF")) return "JPEG";
  if (file.starts_with("\x89PNG")) return "PNG";
  if (file.starts_with("RIFF") && has_at(file, 8, "WEBP")) return "WEBP";
  if (file.starts_with("II*\0"sv) || file.starts_with("MM\0*"sv)) return "TIFF";
  if (file.starts_with("II+\0"sv) || file.starts_with("MM\0+"sv)) return "BIGTIFF";
  if (file.starts_with("BM") && has_at(file, 15, "\0"sv)) return "BMP";
  if (file.starts_with("GIF87a") || file.starts_with("GIF89a")) return "GIF";
  return is_pnm(file) ? "PNM" : "";
}

std::vector<std::string> list_pictures(const std::string& folder) {
  std::vector<std::string> files;
  try {
    add_pictures(folder, {}, files);
  } catch (const fs::filesystem_error& error) {
    throw UsageError(fmt::format("cannot list {}: {}",
                                 printable(error.path1().empty() ? folder : error.path1().native()),
                                 error.code().message()));
  } catch (const files::FileError& error) {
    throw UsageError(error.what());
  }
  if (files.empty()) {
    throw UsageError(fmt::format("the folder {} holds no {} pictures", printable(folder), readable_formats));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace tflpipe::data
