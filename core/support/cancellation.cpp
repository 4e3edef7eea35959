#include "support/cancellation.h"

namespace tflpipe {
namespace {

thread_local Cancellation* innermost = nullptr;

}  // namespace

bool Cancellation::is_requested() {
  if (!requested_ && ask_ && ask_()) requested_ = true;
  return requested_;
}

CancellationScope::CancellationScope(Cancellation* cancellation) : outer_(std::exchange(innermost, cancellation)) {}

CancellationScope::~CancellationScope() { innermost = outer_; }

Cancellation* CancellationScope::current() { return innermost; }

void stop_if_cancelled() {
  if (innermost != nullptr && innermost->is_requested()) throw Cancelled();
}

}  // namespace tflpipe
