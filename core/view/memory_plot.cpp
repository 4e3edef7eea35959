#include "view/memory_plot.h"

#include <fmt/core.h>

#include <algorithm>

#include "view/wording.h"

namespace tflpipe::view {

Value memory_plot(const std::vector<ExploredModel>& models) {
  constexpr int most_ticks = 6;
  std::int64_t peak = 0;
  for (const ExploredModel& model : models) {
    for (const std::int64_t bytes : model.live_bytes) peak = std::max(peak, bytes);
  }
  if (peak == 0) return {};
  // Powers of two are the round numbers of memory.
  std::int64_t tick = 1;
  while (peak > tick * most_ticks) tick *= 2;
  const std::int64_t ceiling = (peak + tick - 1) / tick * tick;
  const auto percent_down = [&](std::int64_t bytes) {
    return fmt::format("{:.1f}", 100 - (100 * static_cast<double>(bytes) / static_cast<double>(ceiling)));
  };

  Value::List ticks;
  for (std::int64_t bytes = 0; bytes <= ceiling; bytes += tick)
    ticks.emplace_back(Value::Map{{"top", percent_down(bytes)}, {"label", size_text(bytes)}});
  Value::List curves;
  for (const ExploredModel& model : models) {
    std::string path = "M0 100";
    for (const std::int64_t bytes : model.live_bytes) path += fmt::format("V{}h1", percent_down(bytes));
    curves.emplace_back(
        Value::Map{{"stage", model.stage}, {"length", model.live_bytes.size()}, {"path", path + "V100"}});
  }
  return Value::Map{{"ticks", ticks}, {"curves", curves}};
}

}  // namespace tflpipe::view
