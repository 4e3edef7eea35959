#pragma once

// The families of tensor operators. Each is in the file of its name.

#include "ops/definition.h"

namespace tflpipe::tensor_ops {

void define_arithmetic(const DefineOp& define);
void define_calls(const DefineOp& define);
void define_comparisons(const DefineOp& define);
void define_conversions(const DefineOp& define);
void define_functions(const DefineOp& define);
void define_gathers(const DefineOp& define);
void define_generators(const DefineOp& define);
void define_joins(const DefineOp& define);
void define_pads(const DefineOp& define);
void define_reductions(const DefineOp& define);
void define_reshapes(const DefineOp& define);
void define_scatters(const DefineOp& define);
void define_searches(const DefineOp& define);
void define_slices(const DefineOp& define);
void define_spectra(const DefineOp& define);

}  // namespace tflpipe::tensor_ops
