#include "verify/data/data_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <cstring>
#include <filesystem>
#include <map>

#include "support/files/descriptor.h"
#include "tflpipe/error.h"
#include "verify/data/seekable_file.h"

namespace tflpipe::data {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::string_view readable_formats =
    "JPEG, PNG, WebP, TIFF, BMP, GIF or PNM pictures, WAV or FLAC sound, or .npy, .npz, .bin or .csv files";
constexpr std::string_view picture_extensions =
    ".bmp .gif .jfif .jpe .jpeg .jpg .pam .pbm .pgm .png .pnm .ppm .tif .tiff .webp ";
/// Other pictures, cameras' raw files (which start as TIFF does), films and sound.
constexpr std::string_view other_samples =
    ".avif .dcm .dds .exr .hdr .heic .heif .ico .j2k .jp2 .jxl .pcx .pfm .psd .qoi .svg .tga "
    ".arw .cr2 .cr3 .dng .nef .orf .raf .rw2 .avi .mkv .mov .mp4 .webm .aac .aif .aiff .mp3 .ogg .opus ";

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

/// Nothing for a file that holds no samples.
std::optional<Form> form_of(const fs::directory_entry& entry) {
  const fs::path& path = entry.path();
  if (has_extension_in(path, picture_extensions)) return Form::Pictures;
  if (has_extension_in(path, ".flac .wav ")) return Form::Sound;
  if (has_extension_in(path, ".npy .npz ")) return Form::Arrays;
  std::array<char, 16> buffer{};
  const std::size_t size =
      entry.is_regular_file() ? open_data_file(path).read(std::as_writable_bytes(std::span(buffer))) : 0;
  const std::string_view start(buffer.data(), size);
  if (start.starts_with("\x93NUMPY")) return Form::Arrays;
  // Raw samples can start with any few bytes.
  if (has_extension_in(path, ".bin .raw ") && !start.starts_with("PK\3\4")) return Form::Raw;
  if (has_extension_in(path, ".csv .tsv ")) return Form::Table;
  if (has_extension_in(path, other_samples) || has_at(start, 4, "ftyp")) {
    throw UsageError(fmt::format("cannot read {}: samples must be {}; convert it, or move it away",
                                 printable(path.native()), readable_formats));
  }
  if (entry.is_symlink() && !entry.exists())
    throw UsageError(fmt::format("the link {} leads nowhere", printable(path.native())));
  if (start.starts_with("fLaC") || (start.starts_with("RIFF") && has_at(start, 8, "WAVE"))) return Form::Sound;
  return picture_format(start).empty() ? std::nullopt : std::optional(Form::Pictures);
}

using FilesByForm = std::map<Form, std::vector<std::string>>;

/// `above` are the folders on the way here, to which a link may lead back.
void add_files(const fs::path& folder, std::vector<fs::path> above, FilesByForm& files) {
  const fs::path place = fs::canonical(folder);
  if (std::ranges::count(above, place) > 0) return;
  above.push_back(place);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().native().starts_with('.')) continue;
    if (entry.is_directory()) add_files(entry.path(), above, files);
    else if (const auto form = form_of(entry)) files[*form].push_back(entry.path());
  }
}

/// Tables and binary files beside other samples are taken for notes on them.
FilesByForm::value_type samples_in(const std::string& folder) {
  FilesByForm files;
  add_files(folder, {}, files);
  if (files.empty()) throw UsageError(fmt::format("the folder {} holds no {}", printable(folder), readable_formats));
  const auto first = files.begin();
  if (const auto other = std::next(first); other != files.end() && other->first <= Form::Arrays) {
    throw UsageError(fmt::format("cannot read {}: the folder also holds {}, and its samples must be of one kind",
                                 printable(std::ranges::min(other->second)), to_string(first->first)));
  }
  return std::move(*first);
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

std::string_view to_string(Form form) {
  constexpr std::array names{"pictures"sv, "sound"sv, "NumPy arrays"sv, "raw .bin files"sv, "CSV tables"sv};
  return names.at(static_cast<std::size_t>(form));
}

DataFiles::DataFiles(std::string where) : path(std::move(where)) {
  try {
    std::error_code unreadable;  // Opening it will say why.
    is_folder = fs::is_directory(path, unreadable);
    if (is_folder) {
      std::tie(form, files) = samples_in(path);
      std::ranges::sort(files, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
      return;
    }
    open_data_file(path);
    files = {path};
    form = form_of(fs::directory_entry(path)).value_or(has_extension_in(path, ".txt ") ? Form::Table : Form::Arrays);
  } catch (const fs::filesystem_error& error) {
    throw UsageError(fmt::format("cannot list {}: {}", printable(error.path1().empty() ? path : error.path1().native()),
                                 error.code().message()));
  } catch (const files::FileError& error) {
    throw UsageError(error.what());
  }
}

std::vector<std::string> DataFiles::steps_to(const std::string& file) const {
  const fs::path relative = fs::path(file).lexically_relative(path);
  return {relative.begin(), relative.end()};
}

}  // namespace tflpipe::data
