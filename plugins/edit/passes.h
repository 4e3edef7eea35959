#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::edit {

Pass set_input_shape_pass();
Pass extract_pass();
Pass expose_pass();
Pass merge_pass();
Pass select_signature_pass();
Pass set_signature_pass();
Pass rename_io_pass();
Pass reorder_io_pass();
Pass set_io_type_pass();
Pass set_io_layout_pass();
Pass fold_normalization_pass();
Pass set_metadata_pass();
Pass strip_pass();
Pass split_ops_pass();

}  // namespace tflpipe::edit
