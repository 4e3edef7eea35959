#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tflpipe/bytes.h"
#include "tflpipe/value.h"

namespace tflpipe {

/// A file or folder that a pass reads. It arrives absolute and exists, and the daemon runs a job again when it changes.
struct Path {
  std::string path;
  bool operator==(const Path&) const = default;
};

/// A YAML mapping with string keys, in the order written.
template <class T>
using Mapping = std::vector<std::pair<std::string, T>>;

/// The declaration of an option, from which its checking and help are made. Write one as an `Option<T>`.
struct OptionSpec {
  enum class Scalar : std::uint8_t { Bool, Int, Real, String, Path, Size };
  enum class Nesting : std::uint8_t { List, Map };

  std::string name;
  std::string help;
  Scalar scalar = Scalar::String;
  /// The containers around the scalar, outermost first. A lone scalar is accepted for a list.
  std::vector<Nesting> nesting{};
  bool required = false;
  Value fallback{};
  /// For a string, the only words allowed. For a path or size, words that are allowed too, such as `min`.
  std::vector<std::string> words{};
  std::optional<double> min{};
  std::optional<double> max{};
};

namespace detail {

template <class T>
struct OptionType;

template <OptionSpec::Scalar Kind>
struct ScalarOption {
  static void declare(OptionSpec& spec) { spec.scalar = Kind; }
};
template <>
struct OptionType<bool> : ScalarOption<OptionSpec::Scalar::Bool> {
  static bool read(const Value& value) { return value.as_bool(); }
};
template <>
struct OptionType<std::int64_t> : ScalarOption<OptionSpec::Scalar::Int> {
  static std::int64_t read(const Value& value) { return value.as_int(); }
};
template <>
struct OptionType<double> : ScalarOption<OptionSpec::Scalar::Real> {
  static double read(const Value& value) { return value.as_real(); }
};
template <>
struct OptionType<std::string> : ScalarOption<OptionSpec::Scalar::String> {
  static std::string read(const Value& value) { return value.as_string(); }
};
template <>
struct OptionType<Path> : ScalarOption<OptionSpec::Scalar::Path> {
  static Path read(const Value& value) { return {value.as_string()}; }
};
template <>
struct OptionType<ByteSize> : ScalarOption<OptionSpec::Scalar::Size> {
  static ByteSize read(const Value& value) { return {value.as_int()}; }
};
template <class T>
struct OptionType<std::optional<T>> {
  static void declare(OptionSpec& spec) {
    OptionType<T>::declare(spec);
    spec.required = false;
  }
  static std::optional<T> read(const Value& value) {
    return value.is_null() ? std::nullopt : std::optional<T>(OptionType<T>::read(value));
  }
};
template <class T>
struct OptionType<std::vector<T>> {
  static void declare(OptionSpec& spec) {
    spec.nesting.push_back(OptionSpec::Nesting::List);
    OptionType<std::optional<T>>::declare(spec);
  }
  static std::vector<T> read(const Value& value) {
    std::vector<T> items;
    if (value.is_null()) return items;
    for (const Value& item : value.as_list()) items.push_back(OptionType<T>::read(item));
    return items;
  }
};
template <class T>
struct OptionType<Mapping<T>> {
  static void declare(OptionSpec& spec) {
    spec.nesting.push_back(OptionSpec::Nesting::Map);
    OptionType<std::optional<T>>::declare(spec);
  }
  static Mapping<T> read(const Value& value) {
    Mapping<T> entries;
    if (value.is_null()) return entries;
    for (const auto& [key, item] : value.as_map()) entries.emplace_back(key, OptionType<T>::read(item));
    return entries;
  }
};

}  // namespace detail

/// A typed option of a pass. `T` is bool, std::int64_t, double, std::string, Path or ByteSize, or a std::optional,
/// std::vector or Mapping of those. A real may be written as a percentage: `5%` is 0.05.
template <class T>
struct Option : OptionSpec {
  /// Required, unless `T` can be empty.
  Option(std::string option_name, std::string option_help)
      : OptionSpec{.name = std::move(option_name), .help = std::move(option_help), .required = true} {
    detail::OptionType<T>::declare(*this);
  }
  Option(std::string option_name, std::string option_help, Value default_value)
      : Option(std::move(option_name), std::move(option_help)) {
    required = false;
    fallback = std::move(default_value);
  }

  /// See `OptionSpec::words`. `PassContext::word` tells whether a path or size was given as one.
  Option with_words(std::vector<std::string> allowed) && {
    words = std::move(allowed);
    return std::move(*this);
  }
  /// Limits for a number, both included.
  Option within(double lowest, std::optional<double> highest = {}) && {
    min = lowest;
    max = highest;
    return std::move(*this);
  }
};

}  // namespace tflpipe
