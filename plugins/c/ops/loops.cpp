#include "ops/loops.h"

#include <fmt/format.h>

#include <algorithm>

namespace tflpipe::c {
namespace {

std::ptrdiff_t row_axis(const StridedView& view) {
  return std::ranges::find_if(view.sizes, [](std::int64_t size) { return size > 1; }) - view.sizes.begin();
}

std::int64_t row_stride(const StridedView& view, std::int64_t rows) {
  return view.strides[row_axis(view)] * view.sizes[row_axis(view)] / rows;
}

std::string offset_term(std::string_view index, std::int64_t stride) {
  if (stride == 0) return "";
  return stride == 1 ? fmt::format(" + {}", index) : fmt::format(" + {} * {}", index, stride);
}

}  // namespace

bool Operand::goes_by_row(std::int64_t rows) const {
  if (rows == 1) return true;
  const std::ptrdiff_t axis = row_axis(view);
  if (axis == std::ssize(view.sizes) || view.sizes[axis] % rows != 0) return false;
  const std::int64_t row = row_stride(view, rows);
  return row * rows == tensor.shape().element_count() &&
         StridedView(view).sliced(static_cast<int>(axis), {0, view.sizes[axis] / rows}).is_inside(row);
}

std::string Loops::Axis::length() const {
  if (!spans_rows) return fmt::to_string(size);
  return size == 1 ? "(int32_t)count" : fmt::format("(int32_t)count * {}", size);
}

Loops::Loops(std::vector<Operand> operands, std::int64_t rows) : operands_(std::move(operands)), rows_(rows) {
  const StridedView::Ints& sizes = operands_.front().view.sizes;
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    if (sizes[index] == 1) continue;
    Axis axis{.size = sizes[index], .spans_rows = rows > 1 && axes_.empty()};
    for (const Operand& operand : operands_) axis.strides.push_back(operand.view.strides[index]);
    if (axis.spans_rows) axis.size /= rows;
    const auto continues = [&](std::int64_t slow, std::int64_t fast) { return slow == fast * axis.size; };
    if (!axes_.empty() && std::ranges::equal(axes_.back().strides, axis.strides, continues)) {
      axes_.back().size *= axis.size;
      axes_.back().strides = axis.strides;
    } else {
      axes_.push_back(axis);
    }
  }
}

Loops::Axis Loops::take_innermost(std::int64_t stride) {
  if (axes_.empty()) return {1, std::vector<std::int64_t>(operands_.size(), stride)};
  Axis axis = std::move(axes_.back());
  axes_.pop_back();
  return axis;
}

std::string Loops::pointer(Places& places, int operand) const {
  const Operand& own = operands_[operand];
  return own.goes_by_row(rows_) ? places.rows(own.tensor) + offset(operand, false)
                                : pointer_from(places.start(own.tensor), operand);
}

std::string Loops::pointer_from(const std::string& start, int operand) const {
  return start + offset(operand, rows_ > 1);
}

std::string Loops::offset(int operand, bool counts_first) const {
  const auto& [tensor, view] = operands_[operand];
  const std::int64_t width = tensor.dtype() == DType::Complex64 ? 2 : 1;
  // One sum, since a negative stride would take a pointer outside its array on the way.
  std::string sum = fmt::to_string(view.offset * width);
  if (counts_first) sum += offset_term("(int32_t)first", row_stride(view, rows_) * width);
  for (std::size_t axis = 0; axis < axes_.size(); ++axis)
    sum += offset_term(fmt::format("i{}", axis), axes_[axis].strides[operand] * width);
  if (sum.starts_with("0 + ")) sum.erase(0, 4);
  return sum == "0" ? "" : fmt::format(" + ({})", sum);
}

std::string Loops::around(const std::string& statement, std::ptrdiff_t first, std::ptrdiff_t end) const {
  std::string text = statement;
  for (std::ptrdiff_t axis = end - 1; axis >= first; --axis)
    text = for_loop(fmt::format("i{}", axis), axes_[axis].length(), text);
  return text;
}

std::string indented(const std::string& lines) {
  std::string text;
  for (const char letter : lines) text += letter == '\n' ? std::string_view("\n  ") : std::string_view(&letter, 1);
  return text;
}

std::string for_loop(std::string_view index, const std::string& length, const std::string& statement) {
  return fmt::format("for (int32_t {0} = 0; {0} < {1}; ++{0}) {{\n  {2}\n}}", index, length, indented(statement));
}

}  // namespace tflpipe::c
