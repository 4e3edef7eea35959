#include <fmt/core.h>

#include <charconv>
#include <map>

#include "cli/command.h"
#include "cli/data_flags.h"
#include "cli/named_model.h"
#include "ops/call_sizes.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"
#include "verify/data/scaling.h"
#include "verify/litert_bridge.h"
#include "view/description.h"
#include "view/interface_diff.h"
#include "view/statistics.h"
#include "view/table.h"
#include "view/value_diff.h"
#include "view/wording.h"

namespace tflpipe::cli {
namespace {

using view::count_text;
using view::size_text;
using view::Table;

constexpr std::size_t most_inner_differences = 5;

struct Side : NamedModel {
  using NamedModel::NamedModel;
  Model sized = at_call_sizes(model);
  view::Statistics totals = view::statistics_of(sized);
};

Tolerance tolerance_of(const Arguments& arguments) {
  if (arguments.has("--exact") && arguments.has("--tolerance"))
    throw UsageError("give only one of --exact and --tolerance");
  if (arguments.has("--exact")) return {0, 0};
  Tolerance tolerance;
  if (!arguments.has("--tolerance")) return tolerance;
  const std::string text = arguments.get("--tolerance");
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), tolerance.relative);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size() || !(tolerance.relative >= 0)) {
    throw UsageError(fmt::format("--tolerance takes a number such as 1e-3, not '{}'", printable(text)));
  }
  return tolerance;
}

struct Diff {
  Side a;
  Side b;
  std::vector<view::Change> interface{};
  /// The counts of each kind of operator, where they differ.
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> operators{};
  view::ValueDiff values{};
  std::optional<litert::Latency> latency{};

  const char* verdict() const {
    if (!values.differences.empty()) return "different";
    return values.gaps.empty() && values.tensors_compared > 0 ? "same" : "partial";
  }
};

Value to_value(const Diff& diff) {
  const auto side = [](const Side& own) -> Value {
    return Value::Map{{"path", own.path},
                      {"ops", own.totals.ops},
                      {"bytes", own.file.size()},
                      {"parameters", own.totals.parameters},
                      {"macs", own.totals.macs},
                      {"arena_bytes", own.totals.arena_bytes},
                      {"arena", view::describe_arena(own.model)},
                      {"runtime_version", own.totals.runtime_version}};
  };
  const auto or_null = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
  Value::List interface;
  for (const auto& [what, a, b] : diff.interface)
    interface.emplace_back(Value::Map{{"what", what}, {"a", or_null(a)}, {"b", or_null(b)}});
  Value::Map operators;
  for (const auto& [kind, counts] : diff.operators)
    operators.emplace_back(kind, Value::Map{{"a", counts.first}, {"b", counts.second}});
  Value::List differences;
  for (const auto& [tensor, op, is_output, how, sqnr_db] : diff.values.differences) {
    differences.emplace_back(Value::Map{{"tensor", tensor},
                                        {"operator", or_null(op)},
                                        {"is_output", is_output},
                                        {"difference", how},
                                        {"sqnr_db", sqnr_db ? Value(*sqnr_db) : Value()}});
  }
  Value result = Value::Map{{"a", side(diff.a)},
                            {"b", side(diff.b)},
                            {"interface", interface},
                            {"operators", operators},
                            {"values", Value::Map{{"status", diff.verdict()},
                                                  {"tensors_compared", diff.values.tensors_compared},
                                                  {"max_error", diff.values.max_error},
                                                  {"differences", differences},
                                                  {"gaps", diff.values.gaps}}}};
  if (const auto& latency = diff.latency) {
    result.set("latency", Value::Map{{"runtime", latency->runtime},
                                     {"a_ms", latency->milliseconds[0]},
                                     {"b_ms", latency->milliseconds[1]}});
  }
  return result;
}

std::string structure_text(const Diff& diff) {
  Table interface("interface", "<<<");
  for (const auto& [what, a, b] : diff.interface) {
    interface.add({what, "A", a.empty() ? "none" : a});
    interface.add({"", "B", b.empty() ? "none" : b});
  }
  Table operators("operators", "<>>>");
  for (const auto& [kind, counts] : diff.operators) {
    operators.add({kind, count_text(counts.first), "->", count_text(counts.second)});
  }
  Table cost("size and cost", "<>>>");
  cost.add({"", "A", "B"});
  const auto add = [&](const char* label, std::int64_t a, std::int64_t b, std::string (*text)(std::int64_t)) {
    cost.add({label, text(a), text(b), view::change_text(a, b)});
  };
  const view::Statistics& a = diff.a.totals;
  const view::Statistics& b = diff.b.totals;
  add("operators", a.ops, b.ops, count_text);
  add("file", std::ssize(diff.a.file), std::ssize(diff.b.file), size_text);
  add("parameters", a.parameters, b.parameters, count_text);
  add("MACs", a.macs, b.macs, count_text);
  add("activations", a.arena_bytes, b.arena_bytes, size_text);
  const auto arena_of_a = view::micro_arena_of(diff.a.model);
  const auto arena_of_b = view::micro_arena_of(diff.b.model);
  if (arena_of_a && arena_of_b) add("arena on TFLite Micro", *arena_of_a, *arena_of_b, size_text);
  cost.add({"runtime", a.runtime_version, b.runtime_version});
  if (const auto& latency = diff.latency) {
    const std::vector<double>& ms = latency->milliseconds;
    cost.add({"latency in " + latency->runtime, fmt::format("{:.3g} ms", ms[0]), fmt::format("{:.3g} ms", ms[1]),
              fmt::format("{:+.1f}%", 100 * (ms[1] / ms[0] - 1))});
  }
  return fmt::format("A: {}\nB: {}\n\n", printable(diff.a.path), printable(diff.b.path)) +
         (diff.interface.empty() ? "interface: the same\n\n" : interface.text()) +
         (diff.operators.empty() ? "operators: the same counts\n\n" : operators.text()) + cost.text();
}

std::string values_text(const view::ValueDiff& values) {
  std::string text;
  if (!values.differences.empty()) {
    text = fmt::format("values: different in {} of the tensors, first difference first\n", values.differences.size());
  } else if (values.tensors_compared == 0) {
    text = "values: nothing could be compared\n";
  } else {
    text = fmt::format("values: the same in the {} compared (largest relative error {:.2g})\n",
                       values.tensors_compared == 1 ? "one tensor" : count_text(values.tensors_compared) + " tensors",
                       values.max_error);
  }
  std::size_t inner = 0;
  for (const auto& [tensor, op, is_output, how, sqnr_db] : values.differences) {
    if (!is_output && ++inner > most_inner_differences) {
      if (inner == most_inner_differences + 1) text += "  ...\n";
      continue;
    }
    text +=
        fmt::format("  {}{} '{}': {}{}\n", is_output ? "output " : "", op.empty() ? "input" : printable(op),
                    printable(tensor), how, sqnr_db ? fmt::format("; {:.1f} dB of signal over noise", *sqnr_db) : "");
  }
  for (const std::string& gap : values.gaps) text += fmt::format("  not compared: {}\n", printable(gap));
  return text;
}

int run_diff(const Arguments& arguments) {
  const Tolerance tolerance = tolerance_of(arguments);
  const PictureScaling scaling = preparation_of(arguments).value_or(PictureScaling());
  const PassLibrary library(arguments.all("--plugin-path"));
  Diff diff{Side(arguments.get("A"), library), Side(arguments.get("B"), library)};
  diff.interface = view::diff_interfaces(diff.a.model, diff.b.model);
  for (const auto& [kind, totals] : diff.a.totals.kinds) diff.operators[kind].first = totals.count;
  for (const auto& [kind, totals] : diff.b.totals.kinds) diff.operators[kind].second = totals.count;
  std::erase_if(diff.operators, [](const auto& entry) { return entry.second.first == entry.second.second; });
  const auto data = arguments.has("--input") ? std::optional(arguments.get("--input")) : std::nullopt;
  try {
    diff.values = view::diff_values(diff.a.model, diff.b.model, tolerance, data, scaling);
  } catch (const data::UnknownScaling& question) {
    throw question.with_flags();
  }
  if (arguments.has("--latency")) diff.latency = litert::time({diff.a.file, diff.b.file});

  fmt::print(
      "{}", arguments.has("--json") ? to_json(to_value(diff)) + '\n' : structure_text(diff) + values_text(diff.values));
  return diff.values.differences.empty() ? 0 : CheckError({}).exit_status();
}

}  // namespace

Command diff_command() {
  return {"diff",
          "Compare two models' interfaces, operators, costs and values",
          {{"A", "", "The first model", Count::Required},
           {"B", "", "The second model", Count::Required},
           {"--json", "", "Print the differences as one line of JSON"},
           {"--input", "DATA",
            "Compare on these samples, not on random inputs: arrays, pictures, sound, CSV or raw .bin files"},
           mean_parameter(),
           std_parameter(),
           prepare_parameter(),
           {"--tolerance", "SHARE",
            "How far floats may differ, as a share of their tensor's largest value (default: 1e-4)"},
           {"--exact", "", "Allow no float rounding, nor one step of a quantised type"},
           {"--latency", "", "Also time both in your own LiteRT or TensorFlow"},
           plugin_path_parameter()},
          run_diff,
          {"model.tflite faster.tflite --latency"}};
}

}  // namespace tflpipe::cli
