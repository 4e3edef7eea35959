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

/// For a program's start: the heap grows in one step, into huge pages, and keeps what is freed. Verification holds
/// every tensor of a sample, and small pages for those can take half of a run (tests/bench/verification.py).
void grow_heap_in_huge_pages();

/// Whether a shared library is cut short or still being copied. The loader maps one without looking at its length, and
/// dies on the first page that is missing. What is no library for this machine is left for the loader to explain.
bool is_incomplete_library(const std::string& path);

}  // namespace tflpipe::host
