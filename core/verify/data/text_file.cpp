#include "verify/data/text_file.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "support/files/read.h"

namespace tflpipe::data {

std::string plain_text(std::string_view bytes) {
  std::string text;
  if (const bool is_big_endian = bytes.starts_with("\xFE\xFF"); is_big_endian || bytes.starts_with("\xFF\xFE")) {
    std::u16string units;
    for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
      const auto byte = [&](bool second) { return static_cast<unsigned char>(bytes[at + (second ? 1 : 0)]); };
      units.push_back((byte(!is_big_endian) << 8) | byte(is_big_endian));
    }
    text = boost::locale::conv::utf_to_utf<char>(units);
  } else {
    text = bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string read_text_file(const std::string& path) try {
  return plain_text(files::read_file(path, std::size_t{2} << 30).text());
} catch (const files::FileError& error) {
  throw UsageError(error.what());
}

}  // namespace tflpipe::data
