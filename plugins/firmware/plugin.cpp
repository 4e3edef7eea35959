#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include "header.h"
#include "resolver.h"
#include "support/ctext.h"
#include "targets/header_product.h"

namespace tflpipe::firmware {
namespace {

Option<std::optional<std::string>> name_option() {
  return {"name", "What the header's identifiers start with; by default the file's name"};
}

void export_c(PassContext& context) {
  const Model& model = context.model();
  using placement::Kernels;
  const bool overlaps = needs_reference_kernels(model);
  const placement::Board board = placement::board_of(context, overlaps ? Kernels::Reference : Kernels::All);
  if (overlaps && board.kernels != Kernels::Reference) {
    throw CheckError(
        "the model was planned with overlap, which gives wrong results with CMSIS-NN; plan it again without");
  }
  for (const std::string& kind : registrations_for(model).missing) {
    context.warn(fmt::format("TFLite Micro has no kernel for {}, so the firmware must bring one", printable(kind)));
  }
  const placement::Arena arena = placement::predict_arena(model, board.kernels);
  placement::report_arena(context, arena, board);
  const std::string name = ctext::identifier(context.get(name_option()).value_or(context.stem()));
  context.note(fmt::format("the header's names start with {0}_, as in {0}_data", name));
  targets::add_header(context, write_header(model, name, arena, board));
}

}  // namespace
}  // namespace tflpipe::firmware

TFLPIPE_PLUGIN(registry) {
  using namespace tflpipe;
  registry.add(
      {.name = "export-c",
       .summary = "Writes a C header for TFLite Micro: the model, its arena size, its tensors and its resolver",
       .options = placement::with_board_options({firmware::name_option()}),
       .run = firmware::export_c});
}
