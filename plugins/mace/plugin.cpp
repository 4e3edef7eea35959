#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include "check.h"
#include "files.h"
#include "targets/source.h"
#include "transform/exporting.h"
#include "translate.h"

namespace tflpipe::mace {
namespace {

std::string profile_name(const PassContext&) { return "mace-micro"; }

void export_mace(PassContext& context) {
  const Model model = lowering::model_to_export(context);
  Net net = translate(model.main(), targets::load_target(profile_name(context)));
  plan_arena(net);
  const std::string file = model_file(net);

  context.note(fmt::format("MACE Micro: {} float32 operators; RAM for the model {}, the arena {} and scratch {}",
                           net.operators.size(), to_string(ByteSize{std::ssize(file)}),
                           to_string(ByteSize{net.arena_bytes}), to_string(ByteSize{net.scratch_bytes()})));
  context.report("total_bytes", std::ssize(file) + net.arena_bytes + net.scratch_bytes());
  context.report("arena_bytes", net.arena_bytes);
  context.report("scratch_bytes", net.scratch_bytes());
  context.add_product(".mace", Bytes::copy_of(file));
  context.add_product(".mace.cc", Bytes::copy_of(kernel_source(net, context.stem())));
  context.add_product(".mace.json", Bytes::copy_of(to_json(graph_description(net), 1) + "\n"));
  check_mace(context, file, net);
}

}  // namespace
}  // namespace tflpipe::mace

TFLPIPE_PLUGIN(registry) {
  using namespace tflpipe::mace;
  registry.add(tflpipe::targets::lowering_pass("lower-mace", runtime_name, profile_name));
  registry.add({.name = "export-mace",
                .summary = "Writes <stem>.mace, its kernel array <stem>.mace.cc and <stem>.mace.json for MACE Micro",
                .run = export_mace});
}
