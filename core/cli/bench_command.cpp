#include <fmt/format.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "support/host.h"
#include "tflpipe/error.h"
#include "tflpipe/pipeline.h"
#include "view/table.h"
#include "view/wording.h"

namespace tflpipe::cli {
namespace {

constexpr std::size_t longest_layer_name = 40;

std::string for_each_mac(std::int64_t instructions, std::int64_t macs) {
  return macs == 0 ? "" : fmt::format("{:.2f}", static_cast<double>(instructions) / macs);
}

std::string measurement_text(const Value& measured) {
  const std::int64_t total = measured["instructions"].as_int();
  view::Table layers("layers", "<<>>>><");
  layers.add({"operator", "output", "MACs", "instructions", "a MAC", "share", "name"});
  std::int64_t all_macs = 0;
  for (const Value& layer : measured["layers"].as_list()) {
    const std::int64_t instructions = layer["instructions"].as_int();
    const std::int64_t macs = layer["macs"].as_int();
    all_macs += macs;
    layers.add({layer["operator"].as_string(), to_json(layer["shape"]), macs == 0 ? "" : view::count_text(macs),
                view::count_text(instructions), for_each_mac(instructions, macs),
                fmt::format("{:.1f}%", 100.0 * instructions / std::max<std::int64_t>(total, 1)),
                view::shortened(layer["name"].as_string(), longest_layer_name)});
  }

  const auto bytes = [&](std::string_view key) { return view::count_text(measured[key].as_int()); };
  view::Table totals("one call on " + measured["on"].as_string(), "<><");
  totals.add({"instructions", view::count_text(total), all_macs == 0 ? "" : for_each_mac(total, all_macs) + " a MAC"});
  totals.add({"RAM", bytes("ram_bytes"),
              fmt::format("bytes: an arena of {} and a stack of {}", bytes("arena_bytes"), bytes("stack_bytes"))});
  totals.add({"flash", bytes("flash_bytes"), "bytes, with start-up code and a small driver"});
  return layers.text() + totals.text() +
         "Instructions are not cycles: the emulator has no pipeline, cache or wait states.\n";
}

int run_bench(const Arguments& arguments) {
  handle_signals();
  PipelineSettings settings{arguments.all("--set"), arguments.all("--plugin-path")};
  if (std::ranges::none_of(settings.set, [](const std::string& each) { return each.starts_with("cpu="); }))
    settings.set.emplace_back("cpu=cortex-m4");
  settings.set.emplace_back("compile-c.measure=true");
  const std::string model = arguments.get("MODEL");
  const RunOptions options{.verify = arguments.get("--verify") == "off" ? Verify::Off : Verify::Builtin,
                           .jobs = host::available_cores(),
                           .on_pass = set_only_running_pass};
  const RunResult result = Pipeline::load("c", settings).run_file(model, options);

  Console console;
  for (const Value& warning : result.report["warnings"].as_list()) console.warn(printable(warning.as_string()));
  if (result.exit_status != 0)
    throw Error(fmt::format("{}: {}", printable(model), result.report["error"].as_string()), result.exit_status);
  const Value& measured = result.report["steps"].as_list().back()["details"]["measured"];
  console.result(arguments.has("--json") ? to_json(measured) + "\n" : measurement_text(measured));
  return 0;
}

}  // namespace

Command bench_command() {
  return {"bench",
          "Count instructions, RAM and flash on an emulated Cortex-M",
          {{"MODEL", "", "The model", Count::Required},
           {"--set", "PARAM=VALUE", "A param of the pipeline c; cpu is cortex-m4 unless set", Count::Any},
           plugin_path_parameter(),
           commands::verify_parameter(),
           {"--json", "", "Print the figures as one line of JSON"}},
          run_bench,
          {"model.tflite", "model.tflite --set cpu=cortex-m55 --set ram=min"}};
}

}  // namespace tflpipe::cli
