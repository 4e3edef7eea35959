#include "verify/data/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "tflpipe/error.h"

namespace tflpipe::data {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 65535;
constexpr std::size_t max_item_bytes = 1 << 20;
constexpr std::size_t max_rank = 32;

struct TypeCode {
  std::string_view code;
  DType dtype;
};
constexpr std::array<TypeCode, 14> type_codes{{{"f2", DType::Float16},
                                               {"f4", DType::Float32},
                                               {"f8", DType::Float64},
                                               {"i1", DType::Int8},
                                               {"i2", DType::Int16},
                                               {"i4", DType::Int32},
                                               {"i8", DType::Int64},
                                               {"u1", DType::UInt8},
                                               {"u2", DType::UInt16},
                                               {"u4", DType::UInt32},
                                               {"u8", DType::UInt64},
                                               {"b1", DType::Bool},
                                               {"c8", DType::Complex64},
                                               {"c16", DType::Complex128}}};

std::size_t little_endian(std::string_view bytes) {
  std::size_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

/// The text from the value of `key` to the end of the dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t start = dictionary.find_first_not_of(' ', dictionary.find(':', dictionary.find(key)) + 1);
  if (dictionary.find(key) == std::string_view::npos || start == std::string_view::npos) {
    throw UsageError(fmt::format("its header has no '{}'", key));
  }
  return dictionary.substr(start);
}

void parse_type(std::string_view value, NpyHeader& header) {
  if (value.starts_with('[')) throw UsageError("it is a structured array; save each field as an array of its own");
  const std::string_view descriptor = value.substr(1, value.find(value[0], 1) - 1);
  if (descriptor.size() < 2) throw UsageError("its header names no element type");
  if (descriptor[1] == 'O') throw UsageError("it holds Python objects; save one array of numbers, as np.stack gives");
  header.big_endian = descriptor[0] == '>';

  const std::string_view code = descriptor.substr(1);
  std::size_t count = 0;
  std::from_chars(code.data() + 1, code.data() + code.size(), count);
  if (code[0] == 'S' || code[0] == 'U') {
    if (count == 0 || count > max_item_bytes / 4) throw UsageError("its strings must have from 1 to 262144 characters");
    header.dtype = DType::String;
    header.word_size = code[0] == 'U' ? 4 : 1;
    header.item_size = count * header.word_size;
    return;
  }
  const auto* known = std::ranges::find(type_codes, code, &TypeCode::code);
  if (known == type_codes.end()) throw UsageError(fmt::format("its type '{}' is not supported", printable(descriptor)));
  header.dtype = known->dtype;
  header.item_size = count;
  header.word_size = code[0] == 'c' ? count / 2 : count;
}

Shape parse_shape(std::string_view value) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) throw UsageError("its shape is not a tuple");
  std::vector<std::int64_t> sizes;
  for (std::size_t at = 1; (at = value.find_first_not_of(" ,L", at)) < close;) {
    const auto [end, error] = std::from_chars(value.data() + at, value.data() + close, sizes.emplace_back());
    if (error != std::errc() || sizes.size() > max_rank) throw UsageError("its shape is malformed");
    at = end - value.data();
  }
  return Shape::of(sizes);
}

void append_utf8(std::string& text, std::size_t point) {
  const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::array<std::size_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead[trailing] | (point >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3F));
}

Array decode_strings(const NpyHeader& header, const Shape& shape, std::string_view elements) {
  std::vector<std::string> strings;
  for (std::size_t at = 0; at < elements.size(); at += header.item_size) {
    const std::string_view item = elements.substr(at, header.item_size);
    std::string& text = strings.emplace_back(header.word_size == 1 ? item : "");
    for (std::size_t i = 0; header.word_size == 4 && i < item.size(); i += 4) {
      append_utf8(text, little_endian(item.substr(i, 4)));
    }
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return Array::from_strings(shape, strings);
}

std::string npy_file(std::string_view code, const Shape& shape, std::string_view elements) {
  std::string sizes;
  for (const std::int64_t size : shape.sizes()) sizes += fmt::format("{},", size);
  std::string dictionary = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}", code, sizes);
  const std::size_t prefix = magic.size() + 4;
  dictionary.append(63 - ((prefix + dictionary.size()) % 64), ' ').push_back('\n');

  std::string file(magic);
  file += {1, 0, static_cast<char>(dictionary.size() & 0xFF), static_cast<char>(dictionary.size() >> 8)};
  return file.append(dictionary).append(elements);
}

}  // namespace

NpyHeader read_npy_header(const std::function<std::string(std::size_t, std::size_t)>& read, const std::string& what) {
  try {
    if (read(0, magic.size()) != magic)
      throw UsageError("it is not a NumPy array; for pictures, give the folder that holds them");
    const std::size_t length_bytes = read(magic.size(), 1)[0] == 1 ? 2 : 4;
    const std::size_t start = magic.size() + 2 + length_bytes;
    const std::size_t length = little_endian(read(magic.size() + 2, length_bytes));
    if (length > max_header_bytes) throw UsageError("its header is over the limit of 64 KiB");

    const std::string dictionary = read(start, length);
    NpyHeader header;
    parse_type(value_of(dictionary, "descr"), header);
    header.shape = parse_shape(value_of(dictionary, "shape"));
    header.fortran_order = value_of(dictionary, "fortran_order").starts_with("True") && header.shape.rank() > 1;
    header.length = start + length;
    return header;
  } catch (const Error& error) {
    throw UsageError(fmt::format("cannot read {}: {}", what, error.what()));
  }
}

Array decode_npy_elements(const NpyHeader& header, const Shape& shape, std::string elements) {
  for (std::size_t at = 0; header.big_endian && at < elements.size(); at += header.word_size) {
    std::reverse(elements.data() + at, elements.data() + at + header.word_size);
  }
  if (header.dtype == DType::String) return decode_strings(header, shape, elements);
  if (header.dtype == DType::Bool) {
    for (char& truth : elements) truth = truth != 0 ? 1 : 0;
  }
  const auto owner = std::make_shared<const std::string>(std::move(elements));
  return {header.dtype, shape, Bytes(owner, std::as_bytes(std::span(*owner)))};
}

std::string encode_npy(const Array& array) {
  const Shape& shape = array.shape();
  if (array.dtype() == DType::String) {
    const std::vector<std::string> strings = array.to_strings();
    std::size_t width = 1;
    for (const std::string& text : strings) width = std::max(width, text.size());
    std::string elements;
    for (const std::string& text : strings) elements.append(text).append(width - text.size(), '\0');
    return npy_file(fmt::format("S{}", width), shape, elements);
  }
  if (const auto* known = std::ranges::find(type_codes, array.dtype(), &TypeCode::dtype); known != type_codes.end()) {
    return npy_file(known->code, shape, array.bytes().text().substr(0, array.size() * bit_width(known->dtype) / 8));
  }
  if (is_float(array.dtype())) return encode_npy(Array::from_floats(DType::Float32, shape, array.to_floats()));
  if (is_integer(array.dtype())) return encode_npy(Array::from_ints(DType::Int8, shape, array.to_ints()));
  throw ModelError(fmt::format("NumPy has no form for values of type {}", to_string(array.dtype())));
}

}  // namespace tflpipe::data
