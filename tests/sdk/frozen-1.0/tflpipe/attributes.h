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

/// Keys for the common options. For another, write its type and name: `Attr<int>{"ngram_size"}`.
namespace attr {

inline constexpr Attr<Activation> activation{"fused_activation_function"};
inline constexpr Attr<bool> adj_x{"adj_x"};
inline constexpr Attr<bool> adj_y{"adj_y"};
inline constexpr Attr<bool> align_corners{"align_corners"};
inline constexpr Attr<float> alpha{"alpha"};
inline constexpr Attr<bool> approximate{"approximate"};
inline constexpr Attr<bool> asymmetric_quantize_inputs{"asymmetric_quantize_inputs"};
inline constexpr Attr<int> axis{"axis"};
inline constexpr Attr<int> batch_dims{"batch_dims"};
inline constexpr Attr<int> begin_mask{"begin_mask"};
inline constexpr Attr<float> beta{"beta"};
inline constexpr Attr<int> block_size{"block_size"};
inline constexpr Attr<float> cell_clip{"cell_clip"};
inline constexpr Attr<std::string> container{"container"};
inline constexpr Attr<int> depth_multiplier{"depth_multiplier"};
inline constexpr Attr<int> dilation_h{"dilation_h_factor"};
inline constexpr Attr<int> dilation_w{"dilation_w_factor"};
inline constexpr Attr<int> ellipsis_mask{"ellipsis_mask"};
inline constexpr Attr<int> end_mask{"end_mask"};
inline constexpr Attr<bool> exclusive{"exclusive"};
inline constexpr Attr<int> filter_height{"filter_height"};
inline constexpr Attr<int> filter_width{"filter_width"};
inline constexpr Attr<bool> half_pixel_centers{"half_pixel_centers"};
inline constexpr Attr<DType> in_data_type{"in_data_type"};
inline constexpr Attr<bool> keep_dims{"keep_dims"};
inline constexpr Attr<bool> keep_num_dims{"keep_num_dims"};
inline constexpr Attr<MirrorMode> mode{"mode"};
inline constexpr Attr<std::string> name{"name"};
inline constexpr Attr<int> new_axis_mask{"new_axis_mask"};
inline constexpr Attr<std::vector<std::int64_t>> new_shape{"new_shape"};
inline constexpr Attr<int> num{"num"};
inline constexpr Attr<int> num_splits{"num_splits"};
inline constexpr Attr<bool> offset{"offset"};
inline constexpr Attr<DType> out_data_type{"out_data_type"};
inline constexpr Attr<DType> out_type{"out_type"};
inline constexpr Attr<DType> output_type{"output_type"};
inline constexpr Attr<Padding> padding{"padding"};
inline constexpr Attr<bool> pot_scale_int16{"pot_scale_int16"};
inline constexpr Attr<float> proj_clip{"proj_clip"};
inline constexpr Attr<DType> quantized_bias_type{"quantized_bias_type"};
inline constexpr Attr<int> rank{"rank"};
inline constexpr Attr<bool> reverse{"reverse"};
inline constexpr Attr<std::string> shared_name{"shared_name"};
inline constexpr Attr<int> shrink_axis_mask{"shrink_axis_mask"};
inline constexpr Attr<std::vector<std::int64_t>> squeeze_dims{"squeeze_dims"};
inline constexpr Attr<int> stride_h{"stride_h"};
inline constexpr Attr<int> stride_w{"stride_w"};
inline constexpr Attr<bool> time_major{"time_major"};
inline constexpr Attr<int> values_count{"values_count"};
/// Empty for the default format.
inline constexpr Attr<std::string> weights_format{"weights_format"};

/// These hold a `Graph::id`; `Op::subgraph` follows them.
inline constexpr Attr<int> body_subgraph{"body_subgraph_index"};
inline constexpr Attr<int> cond_subgraph{"cond_subgraph_index"};
inline constexpr Attr<int> decomposition_subgraph{"decomposition_subgraph_index"};
inline constexpr Attr<int> else_subgraph{"else_subgraph_index"};
inline constexpr Attr<int> init_subgraph{"init_subgraph_index"};
inline constexpr Attr<int> then_subgraph{"then_subgraph_index"};

}  // namespace attr
}  // namespace tflpipe
