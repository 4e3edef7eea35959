#pragma once

// The ledger's tables. A release must read the ledgers of all earlier ones: to change them, append to `migrations`.

#include <set>

#include "jobs/database.h"
#include "jobs/job.h"

namespace tflpipe::daemon {

/// Makes the tables, or brings them up to this release. Throws Error for a foreign file or a later release's.
void prepare_tables(Database& database);
/// Whether there are tables to read. Throws as above.
bool has_tables(Database& database);

Jobs load_jobs(Database& database);
void store_job(Database& database, const std::string& id, const Job& job);
void delete_job(Database& database, const std::string& id);
void delete_all_jobs(Database& database);

std::set<std::string> load_mount_points(Database& database);
void store_mount_points(Database& database, const std::set<std::string>& points);

Problems load_problems(Database& database);
void store_problems(Database& database, const Problems& problems);

}  // namespace tflpipe::daemon
