#include "tflpipe/plugin.h"

#include "passes.h"

TFLPIPE_PLUGIN(registry) {
  using namespace tflpipe::edit;
  for (const auto pass : {set_input_shape_pass, extract_pass, expose_pass, merge_pass, select_signature_pass,
                          set_signature_pass, rename_io_pass, reorder_io_pass, set_io_type_pass, set_io_layout_pass,
                          fold_normalization_pass, set_metadata_pass, strip_pass, split_ops_pass}) {
    registry.add(pass());
  }
}
