#pragma once

// The operators that have C kernels. targets/c.yaml says in which forms, so that the others are lowered first.

#include <map>

#include "program.h"

namespace tflpipe::c {

/// Adds the nodes of one operator, or throws Unsupported.
using Translation = void (*)(Op op, Program& program);
using Translations = std::map<OpCode, Translation>;

void add_weighted_layers(Translations& table);
void add_pools(Translations& table);
void add_arithmetic(Translations& table);
void add_rowwise(Translations& table);
void add_views(Translations& table);

/// Throws ModelError that names each operator that cannot be translated.
Program translate(Graph graph, Family family);

}  // namespace tflpipe::c
