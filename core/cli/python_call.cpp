#include "cli/python_call.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>

#include "cli/advice.h"
#include "cli/publish.h"
#include "cli/signals.h"
#include "pipeline/python/passes.h"
#include "support/files/name_lock.h"
#include "support/files/stem.h"
#include "support/host.h"
#include "tflpipe/format.h"
#include "view/explorer.h"
#include "view/report_text.h"

namespace tflpipe::cli {
namespace {

using python::Channel;
using python::Message;

Pipeline requested_pipeline(const Message& request, Channel& channel) {
  const PipelineSettings settings{
      request.paths(request["set"]), request.paths(request["plugins"]), [&](Registry& registry) {
        python::add_passes(registry, request["passes"], [&channel](const auto& work) { work(channel); });
      }};
  if (!request["steps"].is_null()) return Pipeline::of_passes(request.paths(request["steps"]), settings);
  if (!request["yaml"].is_null()) return Pipeline::from_text(request["yaml"].as_string(), settings);
  const std::string name = request.path(request["pipeline"]);
  refuse_if_pass(name);
  return Pipeline::load(name, settings);
}

/// Tells Python how far the run is, but not so often that it would slow the run.
class ProgressTeller {
 public:
  explicit ProgressTeller(Channel& channel) : channel_(channel) {}

  void tell(std::string_view activity, std::size_t done, std::size_t total) {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (done < total && now < last_ + std::chrono::milliseconds(100)) return;
    last_ = now;
    Message request;
    request.body = Value::Map{{"call", "progress"}, {"activity", activity}, {"done", done}, {"total", total}};
    channel_.call(request);
  }

 private:
  Channel& channel_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point last_;
};

Metric metric_in_python(const Value& metric, Channel& channel) {
  const auto score = [&channel](const Bytes& file) {
    Message request;
    request.body = Value::Map{{"call", "metric"}, {"model", request.attach(file)}};
    return std::strtod(channel.call(request)["result"].as_string().c_str(), nullptr);
  };
  return {metric["name"].as_string(), score,
          metric["floor"].is_null() ? std::nullopt : std::optional(metric["floor"].as_real())};
}

Value run_for_python(const Message& request, Message& reply, Channel& channel) {
  const Pipeline pipeline = requested_pipeline(request, channel);
  const std::string input = request.path(request["input"]);
  const std::string& verify = request["verify"].as_string();
  ProgressTeller progress(channel);
  RunOptions options{
      .verify = verify == "off"      ? Verify::Off
                : verify == "litert" ? Verify::LiteRt
                                     : Verify::Builtin,
      .stem = request["stem"].is_null() ? files::stem_of(input) : request.path(request["stem"]),
      .jobs = request["jobs"].is_null() ? host::available_cores() : static_cast<int>(request["jobs"].as_int()),
      .explain = request["explain"].as_bool(),
      .on_pass = [&](std::string_view pass) { progress.tell(pass.empty() ? "checking" : pass, 0, 0); },
      .on_progress = [&](auto... state) { progress.tell(state...); }};
  if (!request["metric"].is_null()) options.metric = metric_in_python(request["metric"], channel);
  RunResult result = request["model"].is_null() ? pipeline.run_file(input, options)
                                                : pipeline.run(request.bytes(request["model"]), options);
  result.report.set("input", input);
  result.report.set("output", {});
  result.report.set("products", Value::List{});
  result.report.set("hashes", Value::Map{});

  Value shown = result.report;
  shown.set("output", "memory");
  Value::List products;
  for (const auto& [suffix, contents] : result.products)
    products.emplace_back(Value::List{suffix, reply.attach(contents)});
  Value::List read;
  for (const std::string& file : pipeline.files()) read.push_back(reply.attach(Bytes::copy_of(file)));
  return Value::Map{{"report", to_json(result.report)},
                    {"summary", result.exit_status == 0 ? view::summary_table(shown) : ""},
                    {"stem", reply.attach(Bytes::copy_of(options.stem))},
                    {"original", reply.attach(result.original)},
                    {"model", reply.attach(result.model)},
                    {"products", products},
                    {"read", read}};
}

RunResult result_held_by_python(const Message& request) {
  RunResult result{.report = parse_json(request["report"].as_string()),
                   .original = request.bytes(request["original"]),
                   .model = request.bytes(request["model"])};
  for (const Value& pair : request["products"].as_list())
    result.products.push_back({pair.as_list().at(0).as_string(), request.bytes(pair.as_list().at(1))});
  return result;
}

// The program knows the files' names before it makes them, as in `#include "model.h"`. Python learns them afterwards.
void refuse_renaming(const Job& job, const std::string& stem, const std::vector<Product>& products) {
  for (const Product& named : job.stem == stem ? std::vector<Product>() : products) {
    for (const Product& product : products) {
      if (product.suffix == named.suffix) continue;
      if (product.contents.text().find(stem + named.suffix) == std::string_view::npos) continue;
      throw UsageError(printable(
          fmt::format("{0}{1} refers to {0}{2}, so they cannot be renamed; save to a folder, or run with stem='{3}'",
                      stem, product.suffix, named.suffix, job.stem)));
    }
  }
}

Value save_for_python(const Message& request) {
  RunResult result = result_held_by_python(request);
  const std::string output = request.path(request["output"]);
  InputFiles inputs;
  inputs.add_all(request.paths(request["read"]));
  Job job =
      with_products_known(plan_jobs({request.path(request["source"])}, output, inputs).at(0), output, result.products);
  refuse_renaming(job, request.path(request["stem"]), result.products);
  job.input = result.report["input"].as_string();
  {
    const Publishing publishing;
    files::remove_abandoned_files(std::vector{job.output});
  }
  publish(job, result, request["html"].as_bool(), inputs);
  return to_json(result.report);
}

Value explore_for_python(const Message& request) {
  const Bytes& file = request.bytes(request["model"]);
  return view::render_model_page(read_tflite(file), "model", std::ssize(file));
}

}  // namespace

int answer_python_call() try {
  handle_signals();
  Channel channel(files::Descriptor::adopt(STDIN_FILENO, "the socket to Python"));
  channel.serve([&](const Message& request, Message& reply) {
    const std::string& name = request["call"].as_string();
    if (name == "run") return run_for_python(request, reply, channel);
    if (name == "explore") return explore_for_python(request);
    return name == "save" ? save_for_python(request) : Value(page_of(result_held_by_python(request)));
  });
  return 0;
} catch (const Error&) {
  // Only the socket can fail here. Python has then left, with an exception of its own to show.
  return 1;
}

}  // namespace tflpipe::cli
