#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tflpipe/export.h"
#include "tflpipe/type.h"
#include "tflpipe/value.h"

namespace tflpipe {

enum class Padding : std::int8_t { Same, Valid };                                     ///< Of a convolution or pool.
enum class Activation : std::int8_t { None, Relu, ReluN1To1, Relu6, Tanh, SignBit };  ///< A fused one.
enum class MirrorMode : std::int8_t { Reflect, Symmetric };                           ///< Of MIRROR_PAD.

/// The typed name of an operator's option. `T` is bool, int, std::int64_t, float, std::string, a vector of
/// std::int64_t or float, DType or one of the enums above. Any other enum of the format is read as its name.
template <class T>
struct Attr {
  using Type = T;
  std::string_view name;
};

/// An operator's options, by their names in the file format.
/// One that is not set reads as zero, except strides, dilations, `depth_multiplier` and `beta` (1) and
/// `pot_scale_int16` (true).
class TFLPIPE_API Attributes {
 public:
  template <class T>
  T get(Attr<T> key) const {  ///< Throws if the option is of another kind.
    T result{};
    read(key.name, result);
    return result;
  }
  template <class T>
  Attributes& set(Attr<T> key, const typename Attr<T>::Type& value) {  ///< Chains.
    if constexpr (std::is_enum_v<T>) return set(key.name, encode(value));
    else return set(key.name, Value(value));
  }

  /// The untyped forms. An enum is the string of its name, such as "VALID".
  Value get(std::string_view name) const;
  Attributes& set(std::string_view name, Value value);
  /// The options that differ from their unset value, sorted by name.
  const Value::Map& entries() const { return entries_; }

  bool operator==(const Attributes& other) const;

 private:
  void read(std::string_view name, bool& result) const;
  void read(std::string_view name, int& result) const;
  void read(std::string_view name, std::int64_t& result) const;
  void read(std::string_view name, float& result) const;
  void read(std::string_view name, std::string& result) const;
  void read(std::string_view name, std::vector<std::int64_t>& result) const;
  void read(std::string_view name, std::vector<float>& result) const;
  void read(std::string_view name, DType& result) const;
  void read(std::string_view name, Padding& result) const;
  void read(std::string_view name, Activation& result) const;
  void read(std::string_view name, MirrorMode& result) const;
  static Value encode(DType value);
  static Value encode(Padding value);
  static Value encode(Activation value);
  static Value encode(MirrorMode value);

  Value::Map entries_;
};

}  // namespace tflpipe

#include "tflpipe/option_keys.h"  // IWYU pragma: export
