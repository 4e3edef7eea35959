#include "jobs/policy.h"

#include <algorithm>

#include "jobs/attempt.h"
#include "jobs/products.h"

namespace tflpipe::daemon {

using namespace std::chrono_literals;

bool result_applies(const Job& job, const WatchSettings& settings, const Recipe* recipe) {
  const Verdict verdict = job.result.verdict;
  if (verdict == Verdict::None || verdict == Verdict::Conflict) return false;
  if (is_forgivable(job) && job.conditions != conditions_of(settings)) return false;
  return recipe == nullptr || job.recipe == recipe->digest;
}

bool is_forgivable(const Job& job) {
  return job.result.verdict == Verdict::Faulted || job.result.verdict == Verdict::Cancelled;
}

bool has_lost_products(const Job& job) {
  const Result& result = job.result;
  return !result.products.empty() && stamp_products(job.destination, result.products) != result.products_stamp;
}

bool will_retry(const Job& job, const WatchSettings& settings) {
  const Verdict verdict = job.result.verdict;
  return verdict == Verdict::Unwritable || (verdict == Verdict::Faulted && job.attempts <= settings.retries);
}

Duration back_off(int attempts) { return std::min<Duration>(1s * (1 << std::clamp(attempts - 1, 0, 16)), 5min); }

State resting_state(const Job& job, const WatchSettings& settings) {
  if (job.result.verdict == Verdict::Published) return State::Ok;
  return job.result.verdict == Verdict::Faulted && will_retry(job, settings) ? State::Queued : State::Failed;
}

bool is_worth_keeping(const Job& job) {
  constexpr Duration history = std::chrono::days(30);
  return job.result.verdict == Verdict::Published && unix_ms_now() - job.result.finished_unix_ms < history.count();
}

std::int64_t unix_ms_now() {
  return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace tflpipe::daemon
