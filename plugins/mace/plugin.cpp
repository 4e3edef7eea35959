#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include "files.h"
#include "rewrites.h"
#include "targets/source.h"
#include "translate.h"

namespace tflpipe::mace {
namespace {

void lower(PassContext& context) { lowering::lower(context, runtime_name, lowering_rewrites()); }

void export_mace(PassContext& context) {
  const Model model = lowering::model_to_export(context);
  Net net = translate(model.main());
  plan_arena(net);
  const std::string file = model_file(net);

  context.note(fmt::format("MACE Micro: {} float32 operators; RAM for the model {}, the arena {} and scratch {}",
                           net.operators.size(), to_string(ByteSize{std::ssize(file)}),
                           to_string(ByteSize{net.arena_bytes}), to_string(ByteSize{net.scratch_bytes()})));
  context.report("arena_bytes", net.arena_bytes);
  context.report("scratch_bytes", net.scratch_bytes());
  context.add_product(".mace", Bytes::copy_of(file));
  context.add_product(".mace.cc", Bytes::copy_of(kernel_source(net, context.stem())));
  context.add_product(".mace.json", Bytes::copy_of(to_json(graph_description(net), 1) + "\n"));
}

}  // namespace
}  // namespace tflpipe::mace

TFLPIPE_PLUGIN(registry) {
  registry.add({.name = "lower-mace",
                .summary = "Rewrites operators that MACE Micro lacks into ones that it has",
                .fidelity = tflpipe::Fidelity::Close,
                .rewrites = tflpipe::mace::lowering_rewrites(),
                .run = tflpipe::mace::lower});
  registry.add({.name = "export-mace",
                .summary = "Writes <stem>.mace, its kernel array <stem>.mace.cc and <stem>.mace.json for MACE Micro",
                .run = tflpipe::mace::export_mace});
}
