#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tflpipe/export.h"

namespace tflpipe {

/// One dimension. A dynamic one may be resized at run time; `size` is then what it is until that happens.
/// Arithmetic carries the flag along, so one shape rule serves known and unknown sizes.
struct Dim {
  std::int64_t size = 1;
  bool dynamic = false;

  Dim() = default;
  Dim(std::int64_t size, bool dynamic = false) : size(size), dynamic(dynamic) {}

  friend Dim operator+(Dim a, Dim b) { return {a.size + b.size, a.dynamic || b.dynamic}; }
  friend Dim operator-(Dim a, Dim b) { return {a.size - b.size, a.dynamic || b.dynamic}; }
  friend Dim operator*(Dim a, Dim b) { return {a.size * b.size, a.dynamic || b.dynamic}; }
  friend Dim operator/(Dim a, Dim b) { return {a.size / b.size, a.dynamic || b.dynamic}; }
  bool operator==(const Dim&) const = default;
};

/// The dimensions of a tensor. Axes may be negative, counting from the end; one out of range throws ModelError.
class TFLPIPE_API Shape {
 public:
  /// A scalar.
  Shape() = default;
  Shape(std::initializer_list<Dim> dims);  ///< Such as `{1, 224, 224, 3}`.
  /// Throws ModelError if a size is negative or over 2^31 - 1, or their product is over 2^48.
  explicit Shape(std::vector<Dim> dims);
  /// A static shape.
  static Shape of(std::span<const std::int64_t> sizes);
  /// The shape of a tensor whose rank is only known at run time. It has no dimensions and is not static.
  static Shape unranked();

  int rank() const { return static_cast<int>(dims_.size()); }  ///< The number of axes.
  bool has_rank() const { return has_rank_; }                  ///< False only for `unranked`.
  bool is_static() const;                                      ///< Ranked, with no dynamic dimension.
  /// The present size along an axis. Ask `is_static` or `dim(axis).dynamic` before relying on it.
  std::int64_t operator[](int axis) const { return dim(axis).size; }
  Dim dim(int axis) const;                                ///< The size with its flag.
  const std::vector<Dim>& dims() const { return dims_; }  ///< Outermost first.
  std::vector<std::int64_t> sizes() const;                ///< The present sizes.
  std::int64_t element_count() const;                     ///< At the present sizes; 1 for a scalar.
  /// `axis` counted from the front.
  int normalize(std::int64_t axis) const;

  Shape with(int axis, Dim dim) const;  ///< A copy with one dimension replaced.
  Shape without(int axis) const;        ///< A copy with one dimension removed.
  /// `axis` is the new dimension's place in the result.
  Shape inserted(int axis, Dim dim) const;
  /// With leading 1s up to `rank`.
  Shape padded_to(int rank) const;
  /// The same sizes, none of them dynamic.
  Shape fixed() const;

  /// Two dynamic dimensions can be equal here and still be resized apart.
  bool operator==(const Shape&) const = default;

 private:
  std::vector<Dim> dims_;
  bool has_rank_ = true;
};

/// Such as `[1,?,8]`; a dynamic size other than 1 is written `?3`.
TFLPIPE_API std::string to_string(const Shape& shape);
/// The result of NumPy broadcasting, if the shapes allow it.
TFLPIPE_API std::optional<Shape> broadcast(const Shape& a, const Shape& b);

/// An order of axes, as TRANSPOSE takes it: axis `i` of the result is axis `p[i]` of the source.
class TFLPIPE_API Permutation {
 public:
  Permutation() = default;
  Permutation(std::initializer_list<int> axes);  ///< Throws unless they are a permutation.
  /// Nothing if `axes` is not a permutation. Negative axes count from the end.
  static std::optional<Permutation> of(std::span<const std::int64_t> axes);
  static Permutation identity(int rank);  ///< 0, 1, 2, ...

  int rank() const { return static_cast<int>(axes_.size()); }  ///< The number of axes.
  int operator[](int axis) const { return axes_.at(axis); }
  const std::vector<int>& axes() const { return axes_; }  ///< The source's axis for each of the result's.
  bool is_identity() const;                               ///< Whether it moves nothing.
  Permutation inverse() const;                            ///< The one that undoes it.
  /// The one transposition that equals this one followed by `next`.
  Permutation then(const Permutation& next) const;

  Shape apply(const Shape& shape) const;  ///< The shape after transposing.
  /// Reorders a list that has one entry an axis.
  template <class T>
  std::vector<T> apply(const std::vector<T>& per_axis) const {
    std::vector<T> result;
    result.reserve(axes_.size());
    for (const int axis : axes_) result.push_back(per_axis.at(axis));
    return result;
  }

  bool operator==(const Permutation&) const = default;

 private:
  std::vector<int> axes_;
};

}  // namespace tflpipe
