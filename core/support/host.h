#pragma once

// What the engine asks of the host that POSIX does not offer.

#include <cstddef>
#include <span>
#include <string>

namespace tflpipe::host {

/// The cores that this process may run on.
int available_cores();

/// Asks for huge pages behind fresh memory, if there is enough of it to gain by them.
void prefer_huge_pages(std::span<std::byte> memory);

/// Whether a shared library is cut short or still being copied. The loader maps one without looking at its length, and
/// dies on the first page that is missing. What is no library for this machine is left for the loader to explain.
bool is_incomplete_library(const std::string& path);

}  // namespace tflpipe::host
