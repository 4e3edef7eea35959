#pragma once

#include <optional>
#include <string>

#include "format/metadata/normalization.h"
#include "format/metadata/prose.h"
#include "format/metadata/subgraph.h"
#include "tflpipe/graph.h"
#include "tflpipe/value.h"

namespace tflpipe::metadata {

/// One TensorMetadata table, with the name and type of the input or output that it is true of. Each edit keeps it true
/// of a changed tensor, or refuses.
///
/// The format's rules: `stats` are in the units that the tensor stores, and a normalisation gives real values, which
/// the app then quantises. Only into a uint8 picture input do apps copy raw pixels.
class TensorDescription {
 public:
  TensorDescription(Value fields, Side side, Tensor tensor);
  /// Of a tensor that nothing is known about.
  TensorDescription(Side side, Tensor tensor);

  const Value& fields() const { return fields_; }
  /// What apps and groups know it by, often a role such as "score" rather than the tensor's name.
  std::string name() const;
  void set_name(const std::string& name) { fields_.set("name", name); }
  bool is_picture() const;
  /// Whether raw pixels, copied into a uint8 tensor of this encoding, are normalised as it says to within one level.
  bool suits_raw_pixels(const Quantization& quantization) const;
  /// How apps turn their data into real values.
  std::optional<Normalization> normalization() const;

  /// For the same values under another name, in another encoding or at another size.
  void follow(Tensor tensor);
  void transpose(const Permutation& order, bool to_channels_first);
  /// For an input of type `raw` that holds values which the model then normalises by `folded`.
  void fold(const Normalization& folded, const TensorType& raw);
  /// For a uint8 input that takes raw pixels.
  void take_pixels(const TensorType& type);
  /// Takes the labels of an output with the same classes.
  void inherit_labels(const TensorDescription& other);
  bool has_file(std::string_view type) const;

 private:
  /// The two lists of `stats`.
  struct Bounds {
    std::vector<double> lows;
    std::vector<double> highs;
  };

  [[noreturn]] void refuse_because(std::string_view reason) const;
  bool is_raw_picture() const;
  void recode(const TensorType& type);
  void resize(const Shape& shape);
  void set_normalization(const Normalization& normalization);
  Bounds real_bounds() const;
  /// Only those that it already has.
  void set_bounds(Bounds reals, const TensorType& type);
  void set_type(const TensorType& type);
  void forget(const Outdated& outdated);

  Value fields_;
  Side side_;
  std::string tensor_name_;
  TensorType type_;
};

}  // namespace tflpipe::metadata
