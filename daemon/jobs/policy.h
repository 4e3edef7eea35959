#pragma once

// When a job's recorded result still stands, and when a failure is tried again.

#include "jobs/job.h"
#include "watch/recipe.h"

namespace tflpipe::daemon {

/// Whether the job's result is the one for these settings and this recipe, given that the content is the same.
/// While the recipe is unknown (null), results stand.
bool result_applies(const Job& job, const WatchSettings& settings, const Recipe* recipe);
/// Whether its failure is forgotten on SIGHUP, and under other limits or another launcher.
bool is_forgivable(const Job& job);
/// Whether products that the job lists have been removed or rewritten since.
bool has_lost_products(const Job& job);

bool will_retry(const Job& job, const WatchSettings& settings);
Duration back_off(int attempts);
/// The state of a job whose result applies.
State resting_state(const Job& job, const WatchSettings& settings);
/// Whether a job stays in the ledger, as history, once its model has gone.
bool is_worth_keeping(const Job& job);

std::int64_t unix_ms_now();

}  // namespace tflpipe::daemon
