#pragma once

// Types, constants' elements and options' values, each with its reader beside its printer.

#include <string>
#include <string_view>

#include "format/text/scanner.h"
#include "tflpipe/array.h"
#include "tflpipe/op_code.h"
#include "tflpipe/value.h"

namespace tflpipe::text {

/// `conv_2d`.
std::string operator_word(OpCode code);

/// `f32[1,?,8]`, `i8[4]<0.5,-3>`.
TensorType read_type(Scanner& scanner);

/// `(1,2,3)`, or `(1)` for every element.
Array read_elements(Scanner& scanner, const TensorType& type);
std::string format_elements(const Array& array);
/// `1` or `[[0,0],[1,1]]`: int32, unless some number is written as a real.
Array read_untyped_elements(Scanner& scanner);
/// Moderate values that depend on `key` alone.
Array seeded_elements(const TensorType& type, std::string_view key);

/// A number, `true`, `false`, a word, a string, `[...]` or `{key=value, ...}`. Reals are read as float32.
Value read_value(Scanner& scanner);
std::string format_value(const Value& value);

}  // namespace tflpipe::text
