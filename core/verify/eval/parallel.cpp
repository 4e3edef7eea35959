#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

#include "support/cancellation.h"
#include "tflpipe/eval.h"

namespace tflpipe {

void parallel_for(std::size_t count, int jobs, const std::function<void(std::size_t, int)>& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t failed_index = count;
  std::exception_ptr failure;

  Cancellation* const cancellation = CancellationScope::current();
  const auto drain = [&](int worker) {
    const CancellationScope scope(cancellation);
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        stop_if_cancelled();
        work(index, worker);
      } catch (...) {
        // Indices are handed out in order, so each lower one has started and will still be heard.
        next = count;
        const std::lock_guard lock(mutex);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    const int workers = static_cast<int>(std::min<std::size_t>(std::max(jobs, 1), count));
    for (int worker = 1; worker < workers; ++worker) threads.emplace_back(drain, worker);
    drain(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tflpipe
