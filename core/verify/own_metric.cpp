#include "verify/own_metric.h"

#include <fmt/core.h>

#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace {

// NaN is under every floor.
bool is_enough_for(const Metric& metric, double score) { return !metric.floor || score >= *metric.floor; }

}  // namespace

bool meets_metric_floor(const RunOptions& options, const Model& model) {
  if (!options.metric || !options.metric->floor) return true;
  return is_enough_for(*options.metric, options.metric->score(write_tflite(model)));
}

std::string metric_reached(const RunOptions& options, const Model& model) {
  if (!options.metric || !options.metric->floor) return "";
  return fmt::format(", {} {:g} for a floor of {:g}", printable(options.metric->name),
                     options.metric->score(write_tflite(model)), *options.metric->floor);
}

void check_metric(const Metric& metric, const Bytes& original, const Bytes& result, Value& report) {
  const double before = metric.score(original);
  const double after = metric.score(result);
  const std::string text = fmt::format("{} {:g} (was {:g})", printable(metric.name), after, before);
  report = Value::Map{{"name", metric.name},
                      {"before", before},
                      {"after", after},
                      {"floor", metric.floor ? Value(*metric.floor) : Value()},
                      {"text", text}};
  if (!is_enough_for(metric, after))
    throw CheckError(fmt::format("the result has {}, but the floor is {:g}", text, metric.floor.value_or(0)));
}

}  // namespace tflpipe
