#include "verify/metrics/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "verify/metrics/energy.h"
#include "verify/metrics/tasks/planes.h"
#include "verify/metrics/thumbnail.h"

namespace tflpipe::metrics {
namespace {

constexpr std::size_t most_boxes = 20;
constexpr std::size_t most_marks = 500;
constexpr std::size_t most_classes = 5;
constexpr std::size_t most_points = 160;
// Anything smaller is more likely a table than a picture.
constexpr int least_side = 8;

struct Extent {
  float low = HUGE_VALF;
  float high = -HUGE_VALF;

  void add(float value) {
    if (!is_ordinary(value)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  float share(float value) const {
    return is_ordinary(value) && high > low ? std::clamp((value - low) / (high - low), 0.F, 1.F) : 0;
  }
};

int thousandths(float share) { return static_cast<int>(std::lround(1000 * Extent{0, 1}.share(share))); }

std::string point_text(Point point) { return fmt::format("{},{}", thousandths(point.x), thousandths(point.y)); }

std::string points_text(std::span<const Point> points) {
  std::string text;
  for (const Point point : points) text += (text.empty() ? "" : " ") + point_text(point);
  return text;
}

}  // namespace

Value picture_view(const Array& values, const Array& scale, bool is_bgr) {
  const auto layout = data::picture_layout(values.shape());
  if (!layout || values.size() == 0 || std::min(layout->height, layout->width) < least_side) return {};
  const Array batch = values.reshaped(values.shape().padded_to(4));
  const Planes planes(batch, layout->channels_first);
  Extent extent;
  for (const float value : scale.view<float>()) extent.add(value);
  const auto colour_at = [&](std::int64_t pixel) {
    Colour colour;
    for (int channel = 0; channel < 3; ++channel) {
      const int source = is_bgr ? 2 - channel : channel;
      colour[channel] = extent.share(planes.at(0, pixel, planes.channels == 1 ? 0 : source));
    }
    return colour;
  };
  return Value::Map{{"picture", thumbnail(planes.height, planes.width, colour_at)}};
}

Value mask_view(std::span<const int> classes, std::int64_t height, std::int64_t width) {
  if (classes.empty()) return {};
  constexpr std::array palette{Colour{1, 1, 1},         Colour{1, 0.6F, 0},    Colour{0.3F, 0.7F, 1},
                               Colour{0, 0.7F, 0.4F},   Colour{1, 0.9F, 0.2F}, Colour{0.9F, 0.3F, 0},
                               Colour{0.8F, 0.4F, 0.8F}};
  const auto colour_at = [&](std::int64_t pixel) {
    return classes[pixel] == 0 ? Colour{} : palette[(static_cast<std::size_t>(classes[pixel]) - 1) % palette.size()];
  };
  return Value::Map{{"picture", thumbnail(height, width, colour_at)}};
}

Value boxes_view(std::span<const Box> boxes) {
  Value::List entries;
  for (const Box& box : boxes.first(std::min(boxes.size(), most_boxes))) {
    entries.emplace_back(Value::Map{{"left", thousandths(box.low.x)},
                                    {"top", thousandths(box.low.y)},
                                    {"right", thousandths(box.high.x)},
                                    {"bottom", thousandths(box.high.y)},
                                    {"class", box.kind},
                                    {"score", thousandths(box.score) / 1000.0}});
  }
  return Value::Map{{"boxes", entries}};
}

Value marks_view(std::span<const Point> marks) {
  return Value::Map{{"marks", points_text(marks.first(std::min(marks.size(), most_marks)))}};
}

Value classes_view(const Array& scores) {
  const std::span<const float> values = scores.view<float>();
  std::vector<std::size_t> order(scores.shape().rank() > 0 && !values.empty() ? scores.shape()[-1] : values.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t index) { return !is_ordinary(values[index]); });
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t index) { return values[index]; });
  order.resize(std::min(order.size(), most_classes));
  Value::List entries;
  for (const std::size_t index : order) entries.emplace_back(Value::Map{{"class", index}, {"score", values[index]}});
  return Value::Map{{"classes", entries}};
}

Value curve_view(const Array& values, const Array& expected, const Array& actual) {
  const std::span<const float> wanted = expected.view<float>();
  const std::span<const float> got = actual.view<float>();
  if (wanted.size() != got.size() || wanted.empty()) return {};
  const auto error = [&](std::size_t index) { return std::abs(got[index] - wanted[index]); };
  const std::size_t count = std::min(wanted.size(), most_points);
  std::vector<std::size_t> shown;
  Extent extent;
  for (std::size_t stretch = 0; stretch < count; ++stretch) {
    std::size_t worst = stretch * wanted.size() / count;
    for (std::size_t index = worst; index < (stretch + 1) * wanted.size() / count; ++index)
      worst = error(index) > error(worst) ? index : worst;
    shown.push_back(worst);
    extent.add(wanted[worst]);
    extent.add(got[worst]);
  }
  std::vector<Point> points;
  points.reserve(count);
  for (const std::size_t index : shown) {
    points.push_back({(static_cast<float>(points.size()) + 0.5F) / static_cast<float>(count),
                      1 - extent.share(values.view<float>()[index])});
  }
  return Value::Map{{"curve", Value::Map{{"points", points_text(points)}, {"low", extent.low}, {"high", extent.high}}}};
}

}  // namespace tflpipe::metrics
