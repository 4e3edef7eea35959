#include "format/metadata/tensor_description.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "format/metadata/document.h"
#include "format/metadata/picture.h"
#include "tflpipe/error.h"

namespace tflpipe::metadata {
namespace {

constexpr double brightest = 255;

double at(const std::vector<double>& per_channel, std::size_t channel) {
  return per_channel[channel % per_channel.size()];
}

double nearest_level(double value, DType dtype) {
  const IntegerRange levels = range_of(dtype);
  return std::clamp(std::round(value), static_cast<double>(levels.min), static_cast<double>(levels.max));
}

Normalization of_raw_pixels(const Quantization& quantization) {
  return {{static_cast<double>(quantization.zero_point())}, {1 / quantization.scale()}};
}

}  // namespace

TensorDescription::TensorDescription(Value fields, Side side, Tensor tensor)
    : fields_(std::move(fields)), side_(side), tensor_name_(tensor.name()), type_(tensor.type()) {}

TensorDescription::TensorDescription(Side side, Tensor tensor)
    : TensorDescription(Value::Map{{"name", tensor.name()},
                                   {"content", Value::Map{{"content_properties_type", "FeatureProperties"},
                                                          {"content_properties", Value::Map{}}}}},
                        side, tensor) {}

std::string TensorDescription::name() const { return text_of(fields_["name"]); }

bool TensorDescription::is_picture() const {
  const Value& kind = fields_["content"]["content_properties_type"];
  if (!kind.is_null()) return kind == "ImageProperties";
  // The Task Library does not ask for the kind.
  return type_.shape.rank() == 4 && type_.shape[3] == 3 && (type_.dtype == DType::UInt8 || normalization_in(fields_));
}

bool TensorDescription::is_raw_picture() const {
  return side_ == Side::Input && type_.dtype == DType::UInt8 && is_picture();
}

bool TensorDescription::has_file(std::string_view type) const {
  return std::ranges::any_of(items(fields_["associated_files"]),
                             [&](const Value& file) { return file["type"] == type; });
}

bool TensorDescription::suits_raw_pixels(const Quantization& quantization) const {
  const std::optional<Normalization> stated = normalization_in(fields_);
  if (!stated) return true;
  const Normalization raw = of_raw_pixels(quantization);
  for (std::size_t channel = 0; channel < std::max(stated->mean.size(), stated->std.size()); ++channel) {
    for (const double pixel : {0.0, brightest}) {
      const double stored = ((pixel - at(stated->mean, channel)) / at(stated->std, channel) * raw.std[0]) + raw.mean[0];
      if (!(std::abs(stored - pixel) < 1.01)) return false;
    }
  }
  return true;
}

std::optional<Normalization> TensorDescription::normalization() const {
  std::optional<Normalization> stated = normalization_in(fields_);
  // One that treats the channels differently cannot be a loose account of the tensor's scale.
  if (!is_raw_picture() || (stated && !stated->is_uniform())) return stated;
  return of_raw_pixels(type_.quantization);
}

void TensorDescription::follow(Tensor tensor) {
  if (name() == tensor_name_ && tensor.name() != tensor_name_) set_name(tensor.name());
  tensor_name_ = tensor.name();
  resize(tensor.shape());
  if (!type_.same_encoding(tensor.type())) recode(tensor.type());
}

void TensorDescription::recode(const TensorType& type) {
  if (is_raw_picture()) set_normalization(normalization().value());
  set_bounds(real_bounds(), type);
  set_type(type);
}

void TensorDescription::resize(const Shape& shape) {
  const Shape old = std::exchange(type_.shape, shape);
  // Converters leave out shapes that only the runtime works out.
  if (old.sizes() == shape.sizes() || old.rank() == 0) return;
  const std::string change = fmt::format("was {} and is now {}", to_string(old), to_string(shape));
  if (old.rank() != shape.rank()) refuse_because(change);

  const Value::List axes = items(fields_["dimension_names"]);
  const std::optional<int> colours = is_picture() ? picture_channel_axis(old) : std::nullopt;
  const bool is_channels_first = colours == -3 || (old.rank() == 4 && axes.size() == 4 && axes[1] == "channels");
  const int channels = is_channels_first ? -3 : -1;
  const std::optional<Normalization> stated = normalization_in(fields_);
  const bool counts_channels = colours || has_file("TENSOR_AXIS_LABELS") || has_file("TENSOR_AXIS_SCORE_CALIBRATION") ||
                               (stated && stated->mean.size() + stated->std.size() > 2) ||
                               real_bounds().lows.size() > 1 || real_bounds().highs.size() > 1;
  if (counts_channels && old[channels] != shape[channels])
    refuse_because(fmt::format("{}, but its labels or values are for {} channels", change, old[channels]));

  Value content = fields_["content"];
  if (Value picture = content["content_properties"]; !picture["default_size"].is_null() && old.rank() > 2) {
    const int width = is_channels_first ? -1 : -2;
    // Along a dynamic axis it is only a suggestion, which still holds.
    Value size = picture["default_size"];
    if (!shape.dim(width).dynamic) size.set("width", shape[width]);
    if (!shape.dim(width - 1).dynamic) size.set("height", shape[width - 1]);
    picture.set("default_size", size);
    content.set("content_properties", picture);
    fields_.set("content", content);
  }
  Outdated outdated;
  for (int axis = 0; axis < old.rank(); ++axis) {
    if (old[axis] == shape[axis]) continue;
    if (old[axis] > 1) outdated.numbers.push_back(static_cast<double>(old[axis]));
    if (axis == 0) outdated.words.emplace_back("batch");
    if (old.dim(axis).dynamic) outdated.words.emplace_back("dynamic");
  }
  forget(outdated);
}

void TensorDescription::transpose(const Permutation& order, bool to_channels_first) {
  const Value::List axes = items(fields_["dimension_names"]);
  if (std::ssize(axes) == order.rank()) fields_.set("dimension_names", order.apply(axes));
  else if (to_channels_first) fields_.set("dimension_names", Value::List{"batch", "channels", "height", "width"});
  else fields_.set("dimension_names", Value::List{"batch", "height", "width", "channels"});

  if (Value content = fields_["content"]; !content["range"].is_null()) {
    const auto bound = [&](const char* key) {
      const std::int64_t axis = content["range"][key].is_null() ? 0 : content["range"][key].as_int();
      return axis < 0 ? axis + order.rank() : axis;
    };
    std::vector<int> moved;
    for (int axis = 0; axis < order.rank(); ++axis) {
      if (order[axis] >= bound("min") && order[axis] <= bound("max")) moved.push_back(axis);
    }
    if (moved.empty() || moved.back() - moved.front() + 1 != std::ssize(moved))
      refuse_because("has its content on a range of axes that the new layout parts");
    content.set("range", Value::Map{{"min", moved.front()}, {"max", moved.back()}});
    fields_.set("content", content);
  }
  forget(
      {.numbers = {}, .words = {"hwc", "chw", "hwd", "shape", "dimension", "axis", "channels first", "channels last"}});
  type_.shape = order.apply(type_.shape);
}

void TensorDescription::fold(const Normalization& folded, const TensorType& raw) {
  const auto unfolded = [&](const std::vector<double>& reals) {
    std::vector<double> values(reals.empty() ? 0 : std::max({reals.size(), folded.mean.size(), folded.std.size()}));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = (at(reals, i) * at(folded.std, i)) + at(folded.mean, i);
    return values;
  };
  std::vector<double> lows = unfolded(real_bounds().lows);
  std::vector<double> highs = unfolded(real_bounds().highs);
  for (std::size_t i = 0; i < std::min(lows.size(), highs.size()); ++i) {
    if (at(folded.std, i) < 0) std::swap(lows[i], highs[i]);
  }
  set_bounds({lows, highs}, raw);

  const std::optional<Normalization> stated = normalization_in(fields_);
  if (const auto old = stated && suits_raw_pixels(type_.quantization) ? stated : normalization()) {
    Normalization rest;
    for (std::size_t i = 0; i < std::max({old->mean.size(), old->std.size(), folded.mean.size(), folded.std.size()});
         ++i) {
      // The entry holds floats, so the same figure must cancel as a float.
      rest.std.push_back(at(old->std, i) / static_cast<float>(at(folded.std, i)));
      rest.mean.push_back(at(old->mean, i) - (static_cast<float>(at(folded.mean, i)) * rest.std.back()));
    }
    set_normalization(rest);
  }
  forget({.numbers = {0, 1}, .words = {"normali"}});
  set_type(raw);
}

void TensorDescription::take_pixels(const TensorType& type) {
  set_normalization(of_raw_pixels(type.quantization));
  set_bounds({{0}, {brightest}}, {DType::UInt8});
  forget({.numbers = {1}, .words = {"normali"}});
  set_type(type);
}

void TensorDescription::inherit_labels(const TensorDescription& other) {
  Value::List files = items(other.fields_["associated_files"]);
  std::erase_if(files, [](const Value& file) { return file["type"] != "TENSOR_AXIS_LABELS"; });
  if (!files.empty()) fields_.set("associated_files", files);
}

void TensorDescription::refuse_because(std::string_view reason) const {
  refuse(fmt::format("the {} '{}' {}", to_string(side_), printable(tensor_name_), reason));
}

void TensorDescription::set_normalization(const Normalization& normalization) {
  // Readers want as many means as deviations.
  Normalization even;
  const std::size_t count =
      normalization.is_uniform() ? 1 : std::max(normalization.mean.size(), normalization.std.size());
  for (std::size_t channel = 0; channel < count; ++channel) {
    even.mean.push_back(at(normalization.mean, channel));
    even.std.push_back(at(normalization.std, channel));
  }
  if (const auto old = normalization_in(fields_)) {
    if (old->mean != even.mean) forget({.numbers = old->mean, .words = {"mean"}});
    if (old->std != even.std) forget({.numbers = old->std, .words = {"deviation"}});
  }
  Value::List units = items(fields_["process_units"]);
  const auto is_normalization = [](const Value& unit) { return unit["options_type"] == "NormalizationOptions"; };
  const auto place = std::ranges::find_if(units, is_normalization) - units.begin();
  std::erase_if(units, is_normalization);
  units.insert(units.begin() + place, Value::Map{{"options_type", "NormalizationOptions"},
                                                 {"options", Value::Map{{"mean", even.mean}, {"std", even.std}}}});
  fields_.set("process_units", units);
}

TensorDescription::Bounds TensorDescription::real_bounds() const {
  Bounds bounds{numbers(fields_["stats"]["min"]), numbers(fields_["stats"]["max"])};
  if (!type_.is_quantized()) return bounds;
  // Tools that quantise without rewriting the entry leave real values, such as 0 to 1.
  std::vector<double> all = bounds.lows;
  std::ranges::copy(bounds.highs, std::back_inserter(all));
  const auto is_level = [&](double bound) { return bound == nearest_level(bound, type_.dtype); };
  const auto is_small = [](double bound) { return std::abs(bound) <= 1; };
  if (!std::ranges::all_of(all, is_level) || std::ranges::all_of(all, is_small)) return bounds;
  for (std::vector<double>* list : {&bounds.lows, &bounds.highs}) {
    for (double& bound : *list)
      bound = type_.quantization.scale() * (bound - static_cast<double>(type_.quantization.zero_point()));
  }
  return bounds;
}

void TensorDescription::set_bounds(Bounds reals, const TensorType& type) {
  Value stats = fields_["stats"];
  for (const auto& [key, list] : {std::pair("min", &reals.lows), std::pair("max", &reals.highs)}) {
    const Quantization& steps = type.quantization;
    for (double& bound : *list) {
      if (type.is_quantized())
        bound = nearest_level((bound / steps.scale()) + static_cast<double>(steps.zero_point()), type.dtype);
    }
    if (stats[key].is_null() || numbers(stats[key]) == *list) continue;
    forget({.numbers = numbers(stats[key]), .words = {}});
    stats.set(key, *list);
    fields_.set("stats", stats);
  }
}

void TensorDescription::set_type(const TensorType& type) {
  if (type.dtype != type_.dtype) {
    forget({.numbers = {type_.dtype == DType::UInt8 ? brightest : NAN},
            .words = {"float", "byte", "int8", "int16", "-bit"}});
  }
  type_ = type;
  if (is_raw_picture() && !suits_raw_pixels(type.quantization)) {
    refuse_because(fmt::format(
        "would be {}, in which the raw pixels that apps copy to it are not normalised as it says", to_string(type)));
  }
}

void TensorDescription::forget(const Outdated& outdated) {
  if (fields_["description"].is_null()) return;
  fields_.set("description", without_outdated(fields_["description"].as_string(), outdated));
}

}  // namespace tflpipe::metadata
