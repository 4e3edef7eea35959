#pragma once

// The operators that have C kernels. targets/c.yaml says in which forms, so that the others are lowered first.

#include <map>

#include "program.h"

namespace tflpipe::c {

/// Adds the nodes of one operator. Else it throws ModelError, such as Unsupported, and has added none.
using Translation = std::function<void(Op op, Program& program)>;
using Translations = std::map<OpCode, Translation>;

// Each is in the file of its name, in layers/ or ops/.
void add_weighted_layers(Translations& table);
void add_pools(Translations& table);
void add_arithmetic(Translations& table);
void add_batch_blocks(Translations& table);
void add_comparisons(Translations& table);
void add_conversions(Translations& table);
void add_copies(Translations& table);
void add_functions(Translations& table);
/// After the copies, which know an update only at a constant place.
void add_gathers(Translations& table);
void add_recurrent_layers(Translations& table);
void add_reductions(Translations& table);
void add_resizes(Translations& table);
void add_rowwise(Translations& table);
void add_spectra(Translations& table);
void add_transposed_convolution(Translations& table);
void add_variables(Translations& table);
/// After the layers, since it takes over the dense ones whose weights are computed.
void add_matrix_products(Translations& table);

/// Throws ModelError that names each operator that cannot be translated.
Program translate(Graph graph, Family family);

}  // namespace tflpipe::c
