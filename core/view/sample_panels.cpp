#include "view/sample_panels.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "tflpipe/error.h"
#include "view/report_fields.h"

namespace tflpipe::view {
namespace {

using List = Value::List;
using Map = Value::Map;

/// Null for NaN and the infinities, as in a stored report.
std::string score_text(const Value& number) {
  return to_json(number) == "null" ? "none" : fmt::format("{:.3g}", number.as_real());
}

Value picture_of(const Value& view) {
  const Value& picture = view["picture"];
  return picture.is_null() ? Value() : Map{{"jpeg", picture["jpeg"].as_string()}};
}

List boxes_of(const Value& view) {
  List boxes;
  for (const Value& box : items_of(view["boxes"])) {
    const auto percent = [](std::int64_t thousandths) {
      return fmt::format("{}.{}", thousandths / 10, thousandths % 10);
    };
    const auto side = [&](const char* low, const char* high) {
      return percent(std::max<std::int64_t>(0, box[high].as_int() - box[low].as_int()));
    };
    boxes.emplace_back(Map{{"left", percent(box["left"].as_int())},
                           {"top", percent(box["top"].as_int())},
                           {"wide", side("left", "right")},
                           {"tall", side("top", "bottom")},
                           {"tag", fmt::format("{}: {:.2f}", box["class"].as_int(), box["score"].as_real())}});
  }
  return boxes;
}

/// An SVG path with a dot at each point.
std::string dots_at(const Value& points) {
  if (points.is_null() || points.as_string().empty()) return {};
  return "M" + boost::replace_all_copy(points.as_string(), " ", "h0M") + "h0";
}

/// A lone value is a level line.
std::string line_through(const Value& curve) {
  if (curve.is_null()) return {};
  const std::string& points = curve["points"].as_string();
  if (points.find(' ') != std::string::npos) return points;
  return fmt::format("0,{0} 1000,{0}", points.substr(points.find(',') + 1));
}

Value panel(const char* side, const Value& view, const Value& input, const Value& original) {
  const bool is_overlay = !view["boxes"].is_null() || !view["marks"].is_null();
  Value fields = Map{{"side", side}};
  if (is_overlay || !view["picture"].is_null()) {
    fields.set("scene", Map{{"picture", picture_of(is_overlay ? input : view)},
                            {"boxes", boxes_of(view)},
                            {"dots", dots_at(view["marks"])}});
  }
  if (const Value& curve = view["curve"]; !curve.is_null()) {
    fields.set("curve", Map{{"points", line_through(curve)},
                            {"ghost", line_through(original["curve"])},
                            {"range", score_text(curve["low"]) + " to " + score_text(curve["high"])}});
  }
  List classes;
  for (const Value& entry : items_of(view["classes"]))
    classes.emplace_back(Map{{"class", entry["class"].as_int()}, {"score", score_text(entry["score"])}});
  if (!classes.empty()) fields.set("ranking", Map{{"classes", classes}});
  return fields;
}

}  // namespace

List sample_panels(const Value& verification) {
  List samples;
  for (const Value& sample : items_of(verification["worst_samples"])) {
    const Value& input = sample["input"];
    const Value& original = sample["original"];
    List panels;
    if (!input.is_null() && original["boxes"].is_null() && original["marks"].is_null())
      panels.push_back(panel("input", input, {}, {}));
    panels.push_back(panel("original", original, input, {}));
    panels.push_back(panel("result", sample["result"], input, original));
    std::string verdict = fmt::format("{:.1f} dB", sample["sqnr_db"].as_real());
    if (!sample["task"].is_null()) verdict = sample["task"]["text"].as_string() + ", " + verdict;
    if (!sample["label"].is_null()) verdict += fmt::format("; its label is {}", sample["label"].as_int());
    samples.emplace_back(Map{{"index", sample["index"].as_int()},
                             {"output", shortened(sample["output"].as_string(), 60)},
                             {"verdict", printable(verdict)},
                             {"panels", panels}});
  }
  return samples;
}

}  // namespace tflpipe::view
