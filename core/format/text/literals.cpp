#include "format/text/literals.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <optional>
#include <random>

#include "format/text/joined.h"

namespace tflpipe::text {
namespace {

using Kind = Token::Kind;

// A few characters can ask for any size, and all of it would be filled.
constexpr std::int64_t max_constant_elements = std::int64_t{1} << 28;

template <class T>
std::optional<T> as_number(const Token& token) {
  if (token.kind != Kind::Number && token.kind != Kind::Word) return std::nullopt;
  const char* last = token.text.data() + token.text.size();
  T value{};
  const auto [end, error] = std::from_chars(token.text.data(), last, value);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

template <class T>
T read_number(Scanner& scanner) {
  const std::optional<T> value = as_number<T>(scanner.peek());
  if (!value) scanner.fail_expecting("a number that fits the type");
  scanner.take();
  return *value;
}

std::int64_t read_integer_of(Scanner& scanner, DType dtype) {
  if (dtype == DType::UInt64) return static_cast<std::int64_t>(read_number<std::uint64_t>(scanner));
  if (dtype == DType::Bool && scanner.accept("true")) return 1;
  if (dtype == DType::Bool && scanner.accept("false")) return 0;
  const Token& token = scanner.peek();
  const std::int64_t value = scanner.integer();
  const IntegerRange range = dtype == DType::Bool ? IntegerRange{0, 1} : range_of(dtype);
  if (value < range.min || value > range.max) {
    scanner.fail(token, fmt::format("{} does not fit {}", value, to_string(dtype)));
  }
  return value;
}

Shape read_shape(Scanner& scanner) {
  if (scanner.at("[") && scanner.peek(1).text == "*") {
    for (const char* symbol : {"[", "*", "]"}) scanner.expect(symbol);
    return Shape::unranked();
  }
  std::vector<Dim> dims;
  scanner.list("[", "]", [&] {
    const bool dynamic = scanner.accept("?");
    dims.emplace_back(dynamic && !scanner.at(Kind::Number) ? 1 : scanner.integer(), dynamic);
  });
  return Shape(std::move(dims));
}

Quantization read_quantization(Scanner& scanner, const Shape& shape) {
  const Token& start = scanner.peek();
  Quantization quantization;
  const auto read_scale = [&] { quantization.scales.push_back(read_number<float>(scanner)); };
  const auto read_zero_point = [&] { quantization.zero_points.push_back(scanner.integer()); };
  scanner.expect("<");
  if (!scanner.at("[")) {
    read_scale();
    scanner.expect(",");
    read_zero_point();
  } else {
    scanner.list("[", "]", read_scale);
    scanner.expect(",");
    scanner.list("[", "]", read_zero_point);
    scanner.expect(",");
    quantization.axis = shape.normalize(scanner.integer());
    if (quantization.zero_points.size() == 1) {
      quantization.zero_points.assign(quantization.scales.size(), quantization.zero_point());
    }
  }
  scanner.expect(">");
  if (quantization.scales.size() != quantization.zero_points.size() ||
      (quantization.is_per_axis() && std::ssize(quantization.scales) != shape[quantization.axis])) {
    scanner.fail(start, "expected one scale and one zero point for each index along the axis");
  }
  return quantization;
}

int parts_of(DType dtype) { return dtype == DType::Complex64 || dtype == DType::Complex128 ? 2 : 1; }

std::size_t scalar_count(const TensorType& type) {
  if (type.shape.element_count() > max_constant_elements) {
    throw UsageError(fmt::format("a constant in the text form has at most {} elements", max_constant_elements));
  }
  return type.shape.element_count() * parts_of(type.dtype);
}

template <class ReadOne>
auto read_scalars(Scanner& scanner, const TensorType& type, const ReadOne& read_one) {
  const Token& start = scanner.peek();
  std::vector<decltype(read_one())> values;
  scanner.list("(", ")", [&] { values.push_back(read_one()); });
  const std::size_t count = scalar_count(type);
  if (values.size() == 1) return decltype(values)(count, values[0]);
  if (values.size() != count) {
    scanner.fail(start,
                 fmt::format("{} takes {} values, or one for all, not {}", to_string(type), count, values.size()));
  }
  return values;
}

template <class T>
Array from_raw(const TensorType& type, const std::vector<T>& values) {
  return {type.dtype, type.shape, Bytes::copy_of(std::as_bytes(std::span(values)))};
}

/// Returns the sizes of the list that it reads.
std::vector<std::int64_t> read_nested(Scanner& scanner, std::vector<float>& reals, std::vector<std::int64_t>& ints) {
  if (!scanner.at("[")) {
    if (as_number<std::int64_t>(scanner.peek())) {
      ints.push_back(read_integer_of(scanner, DType::Int32));
      reals.push_back(static_cast<float>(ints.back()));
    } else {
      reals.push_back(read_number<float>(scanner));
    }
    return {};
  }
  std::int64_t count = 0;
  std::vector<std::int64_t> sizes;
  scanner.list("[", "]", [&] {
    const Token& start = scanner.peek();
    const auto inner = read_nested(scanner, reals, ints);
    if (count++ > 0 && inner != sizes) scanner.fail(start, "the rows of a constant must have one shape");
    sizes = inner;
  });
  sizes.insert(sizes.begin(), count);
  return sizes;
}

std::string format_real(double value) {
  const std::string text = fmt::format("{}", static_cast<float>(value));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

bool looks_like_enum(const std::string& text) {
  return is_word(text) && std::ranges::none_of(text, [](unsigned char c) { return std::islower(c) != 0; }) &&
         !as_number<float>({Kind::Word, text});
}

}  // namespace

std::string operator_word(OpCode code) { return boost::to_lower_copy(std::string(to_string(code))); }

TensorType read_type(Scanner& scanner) {
  const std::optional<DType> dtype = scanner.at(Kind::Word) ? parse_dtype(scanner.peek().text) : std::nullopt;
  if (!dtype) scanner.fail_expecting("a type such as f32[1,8]");
  scanner.take();
  TensorType type{*dtype, read_shape(scanner)};
  if (scanner.at("<")) type.quantization = read_quantization(scanner, type.shape);
  return type;
}

Array read_elements(Scanner& scanner, const TensorType& type) {
  const auto read_float = [&] { return read_number<float>(scanner); };
  switch (type.dtype) {
    case DType::String: {
      const auto read_string = [&] { return scanner.expect(Kind::String, "a string").text; };
      return Array::from_strings(type.shape, read_scalars(scanner, type, read_string));
    }
    case DType::Float64:
    case DType::Complex128:
      return from_raw(type, read_scalars(scanner, type, [&] { return read_number<double>(scanner); }));
    case DType::Complex64: return from_raw(type, read_scalars(scanner, type, read_float));
    default: break;
  }
  if (is_float(type.dtype)) return Array::from_floats(type.dtype, type.shape, read_scalars(scanner, type, read_float));
  const auto read_integer = [&] { return read_integer_of(scanner, type.dtype); };
  return Array::from_ints(type.dtype, type.shape, read_scalars(scanner, type, read_integer));
}

std::string format_elements(const Array& array) {
  const auto plain = [](auto value) { return fmt::format("{}", value); };
  const auto list = [](const auto& values, const auto& format_one) {
    return '(' + joined(values, ",", format_one) + ')';
  };
  const DType dtype = array.dtype();
  if (dtype == DType::String) return list(array.to_strings(), string_literal);
  if (dtype == DType::UInt64) return list(array.view<std::uint64_t>(), plain);
  if (dtype == DType::Float64 || dtype == DType::Complex128) {
    return list(std::span(reinterpret_cast<const double*>(array.bytes().data()), array.size() * parts_of(dtype)),
                plain);
  }
  return is_float(dtype) || dtype == DType::Complex64 ? list(array.to_floats(), plain) : list(array.to_ints(), plain);
}

Array read_untyped_elements(Scanner& scanner) {
  std::vector<float> reals;
  std::vector<std::int64_t> ints;
  const Shape shape = Shape::of(read_nested(scanner, reals, ints));
  return ints.size() == reals.size() ? Array::from_ints(DType::Int32, shape, ints)
                                     : Array::from_floats(DType::Float32, shape, reals);
}

Array seeded_elements(const TensorType& type, std::string_view key) {
  const std::size_t count = scalar_count(type);
  std::mt19937_64 random(content_hash(std::as_bytes(std::span(key))));
  const auto draw = [&](auto distribution) {
    std::vector<typename decltype(distribution)::result_type> values(count);
    for (auto& value : values) value = distribution(random);
    return values;
  };
  const std::normal_distribution<float> floats(0, 0.5F);
  if (type.dtype == DType::String) return Array::from_strings(type.shape, std::vector(count, std::string(key)));
  if (type.dtype == DType::Complex64) return from_raw(type, draw(floats));
  if (type.dtype == DType::Complex128) return from_raw(type, draw(std::normal_distribution<double>(0, 0.5)));
  if (is_float(type.dtype)) return Array::from_floats(type.dtype, type.shape, draw(floats));

  // Small enough that a sum of products seldom saturates.
  const std::int64_t reach = type.is_quantized() ? 20 : 8;
  const IntegerRange range = is_integer(type.dtype) ? range_of(type.dtype) : IntegerRange{0, 1};
  const std::int64_t centre = std::clamp(type.quantization.zero_point(), range.min, range.max);
  const std::uniform_int_distribution<std::int64_t> ints(std::max(centre, range.min + reach) - reach,
                                                         std::min(centre, range.max - reach) + reach);
  return Array::from_ints(type.dtype, type.shape, draw(ints));
}

Value read_value(Scanner& scanner) {
  if (scanner.at("[")) {
    Value::List items;
    scanner.list("[", "]", [&] { items.push_back(read_value(scanner)); });
    return items;
  }
  if (scanner.at("{")) {
    Value map{Value::Map{}};
    scanner.list("{", "}", [&] {
      const Token& key = scanner.at(Kind::String) ? scanner.take() : scanner.expect(Kind::Word, "an option's name");
      if (!map[key.text].is_null()) scanner.fail(key, fmt::format("'{}' is given twice", printable(key.text)));
      scanner.expect("=");
      map.set(key.text, read_value(scanner));
    });
    return map;
  }
  if (scanner.accept("true")) return true;
  if (scanner.accept("false")) return false;
  if (scanner.accept("null")) return {};
  if (as_number<std::int64_t>(scanner.peek())) return scanner.integer();
  if (as_number<float>(scanner.peek())) return static_cast<double>(read_number<float>(scanner));
  return (scanner.at(Kind::String) ? scanner.take() : scanner.expect(Kind::Word, "a value")).text;
}

std::string format_value(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Real: return format_real(value.as_real());
    case Value::Kind::String:
      return looks_like_enum(value.as_string()) ? value.as_string() : string_literal(value.as_string());
    case Value::Kind::List: return '[' + joined(value.as_list(), ",", format_value) + ']';
    case Value::Kind::Map: {
      const auto format_entry = [](const auto& entry) {
        return (is_word(entry.first) ? entry.first : string_literal(entry.first)) + '=' + format_value(entry.second);
      };
      return '{' + joined(value.as_map(), ", ", format_entry) + '}';
    }
    default: return to_json(value);
  }
}

}  // namespace tflpipe::text
