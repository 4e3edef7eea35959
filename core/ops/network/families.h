#pragma once

#include "ops/definition.h"

// A rule here sees only inputs of known rank, and a kernel only calls whose first output has elements.

namespace tflpipe::network {

void define_convolutions(const DefineOp& define);
void define_depthwise_convolution(const DefineOp& define);
void define_transposed_convolutions(const DefineOp& define);
void define_dense_layers(const DefineOp& define);
void define_pools(const DefineOp& define);
void define_resizing(const DefineOp& define);
void define_softmax(const DefineOp& define);
void define_normalizations(const DefineOp& define);
void define_rnns(const DefineOp& define);
void define_svdf(const DefineOp& define);
void define_lstms(const DefineOp& define);

}  // namespace tflpipe::network
