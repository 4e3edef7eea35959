#pragma once

// Pieces of C and C++ source. Names from a user or a model pass through here, so that they stay text.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tflpipe::ctext {

/// A name that is legal in C and C++, and no keyword: each run of other characters becomes one underscore, and
/// `model_` goes in front where the rest would not do.
std::string identifier(std::string_view text);

/// A string literal, with its quotes, in plain ASCII. It is also safe inside a comment of either kind.
std::string literal(std::string_view text);

/// The elements of a byte array's initialiser: indented lines of sixteen, each ending in a comma and a newline.
std::string byte_rows(std::span<const std::byte> bytes);

}  // namespace tflpipe::ctext
