#include "jobs/ledger_format.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe::daemon {
namespace {

constexpr std::int64_t application_id = 0x54464C50;  // "TFLP"

// A ledger's `user_version` counts how many of these it has had.
constexpr std::array migrations{
    R"(CREATE TABLE jobs (
      id TEXT PRIMARY KEY, input TEXT NOT NULL, destination TEXT NOT NULL, pipeline TEXT NOT NULL, state TEXT NOT NULL,
      content TEXT NOT NULL, recipe TEXT NOT NULL, conditions TEXT NOT NULL, attempts INTEGER NOT NULL,
      size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL, inode INTEGER NOT NULL,
      verdict TEXT NOT NULL, error TEXT NOT NULL, products TEXT NOT NULL, products_stamp TEXT NOT NULL,
      summary TEXT NOT NULL, finished_unix_ms INTEGER NOT NULL, duration_ms INTEGER NOT NULL);
    CREATE TABLE problems (subject TEXT PRIMARY KEY, message TEXT NOT NULL))",
    R"(ALTER TABLE jobs ADD COLUMN wait TEXT NOT NULL DEFAULT '';
    CREATE TABLE mounts (point TEXT PRIMARY KEY))",
};

constexpr std::string_view job_columns =
    "id, input, destination, pipeline, state, content, recipe, conditions, attempts, size, modified_ns, changed_ns, "
    "inode, verdict, error, products, products_stamp, summary, finished_unix_ms, duration_ms";

std::int64_t checked_version(Database& database) {
  const std::int64_t version = database.integer("PRAGMA user_version");
  const bool is_new = version == 0 && database.integer("SELECT count(*) FROM sqlite_master") == 0;
  if (!is_new && database.integer("PRAGMA application_id") != application_id) {
    throw Error(database.path() + " is not a ledger of tflpipe");
  }
  if (version > std::ssize(migrations)) {
    throw Error(fmt::format("{} is of version {}, from a later tflpipe; this one reads up to version {}",
                            database.path(), version, migrations.size()));
  }
  return version;
}

template <class Enum, std::size_t Count>
Enum named(const std::array<std::string_view, Count>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(fmt::format("the ledger holds the unknown word '{}'", printable(name)));
  return static_cast<Enum>(found - names.begin());
}

std::vector<std::string> read_list(const std::string& json) {
  const Value list = parse_json(json);
  std::vector<std::string> items;
  for (const Value& item : list.as_list()) items.push_back(item.as_string());
  return items;
}

}  // namespace

void prepare_tables(Database& database) {
  const std::int64_t version = checked_version(database);
  database.choose_journal();
  if (version == std::ssize(migrations)) return;
  database.in_transaction([&] {
    for (std::size_t next = version; next < migrations.size(); ++next) database.run_script(migrations.at(next));
    database.execute(fmt::format("PRAGMA application_id = {}", application_id));
    database.execute(fmt::format("PRAGMA user_version = {}", migrations.size()));
  });
}

bool has_tables(Database& database) { return checked_version(database) > 0; }

Jobs load_jobs(Database& database) {
  Jobs jobs;
  // `status` reads an earlier release's ledger as it is.
  const std::string_view wait = checked_version(database) >= 2 ? "wait" : "''";
  database.execute(fmt::format("SELECT {}, {} FROM jobs", job_columns, wait), {}, [&](Database::Row& row) {
    Job& job = jobs[row.text()];
    job.input = row.text();
    job.destination = row.text();
    job.pipeline = row.text();
    job.state = named<State>(state_names, row.text());
    job.content = row.text();
    job.recipe = row.text();
    job.conditions = row.text();
    job.attempts = static_cast<int>(row.integer());
    job.stamp = {
        .size = row.integer(), .modified_ns = row.integer(), .changed_ns = row.integer(), .inode = row.integer()};
    job.result = {.verdict = named<Verdict>(verdict_names, row.text()),
                  .error = row.text(),
                  .products = read_list(row.text()),
                  .products_stamp = row.text(),
                  .summary = row.text(),
                  .finished_unix_ms = row.integer(),
                  .duration_ms = row.integer()};
    job.wait = row.text();
  });
  return jobs;
}

void store_job(Database& database, const std::string& id, const Job& job) {
  const Result& result = job.result;
  database.execute(
      fmt::format("REPLACE INTO jobs ({}, wait) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", job_columns),
      {id,
       job.input,
       job.destination,
       job.pipeline,
       name_of(job.state),
       job.content,
       job.recipe,
       job.conditions,
       job.attempts,
       job.stamp.size,
       job.stamp.modified_ns,
       job.stamp.changed_ns,
       job.stamp.inode,
       name_of(result.verdict),
       result.error,
       to_json(result.products),
       result.products_stamp,
       result.summary,
       result.finished_unix_ms,
       result.duration_ms,
       job.wait});
}

void delete_job(Database& database, const std::string& id) { database.execute("DELETE FROM jobs WHERE id = ?", {id}); }

void delete_all_jobs(Database& database) { database.execute("DELETE FROM jobs"); }

std::set<std::string> load_mount_points(Database& database) {
  std::set<std::string> points;
  database.execute("SELECT point FROM mounts", {}, [&](Database::Row& row) { points.insert(row.text()); });
  return points;
}

void store_mount_points(Database& database, const std::set<std::string>& points) {
  for (const std::string& point : points) database.execute("REPLACE INTO mounts (point) VALUES (?)", {point});
}

Problems load_problems(Database& database) {
  Problems problems;
  database.execute("SELECT subject, message FROM problems", {}, [&](Database::Row& row) {
    const std::string subject = row.text();
    problems[subject] = row.text();
  });
  return problems;
}

void store_problems(Database& database, const Problems& problems) {
  database.execute("DELETE FROM problems");
  for (const auto& [subject, message] : problems) {
    database.execute("INSERT INTO problems (subject, message) VALUES (?, ?)", {subject, message});
  }
}

}  // namespace tflpipe::daemon
