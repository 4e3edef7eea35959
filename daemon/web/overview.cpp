#include "web/overview.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <iterator>
#include <locale>
#include <sstream>

#include "jobs/summary.h"
#include "tflpipe/error.h"
#include "tflpipe/installation.h"
#include "view/report_fields.h"
#include "web/documents.h"

namespace tflpipe::daemon {
namespace {

constexpr std::int64_t rows_on_a_page = 50;
constexpr std::size_t most_products_listed = 40;

std::wstring in_lower_case(const std::string& text) {
  static const std::locale unicode("C.UTF-8");
  std::wstring wide = boost::locale::conv::utf_to_utf<wchar_t>(text);
  std::use_facet<std::ctype<wchar_t>>(unicode).tolower(wide.data(), wide.data() + wide.size());
  return wide;
}

std::vector<std::wstring> search_words(const std::string& search) {
  std::wistringstream stream(in_lower_case(search));
  using Words = std::istream_iterator<std::wstring, wchar_t>;
  return {Words(stream), Words()};
}

std::string all_text_in(const Value& value) {
  std::string text = value.kind() == Value::Kind::String ? value.as_string() + '\n' : "";
  if (value.kind() == Value::Kind::List) {
    for (const Value& item : value.as_list()) text += all_text_in(item);
  } else if (value.kind() == Value::Kind::Map) {
    for (const auto& [key, item] : value.as_map()) text += all_text_in(item);
  }
  return text;
}

Value figure_cell(const view::Figure& figure) {
  Value cell = Value::Map{{"now", figure.after ? figure.text(*figure.after) : ""}};
  if (figure.after && figure.before && figure.before != figure.after) {
    cell.set("was", figure.text(*figure.before));
    cell.set("change", view::change_text(*figure.before, *figure.after));
    cell.set("is_better", figure.after < figure.before);
  }
  if (figure.is_arena) cell.set("remark", view::arena_remark(figure));
  return cell;
}

/// The model first.
std::vector<std::string> listed_products(const Job& job) {
  std::vector<std::string> suffixes = job.result.products;
  std::ranges::stable_sort(suffixes, {}, [](const std::string& suffix) {
    return std::pair(suffix != model_suffix, suffix != report_suffix);
  });
  suffixes.resize(std::min(suffixes.size(), most_products_listed));
  return suffixes;
}

/// One page of one of the three lists.
struct JobPage {
  JobPage(std::string name, std::vector<const Job*> all, const std::string& wanted)
      : name(std::move(name)),
        total(std::ssize(all)),
        pages(std::max<std::int64_t>(1, (total + rows_on_a_page - 1) / rows_on_a_page)) {
    std::from_chars(wanted.data(), wanted.data() + wanted.size(), page);
    page = std::clamp<std::int64_t>(page, 1, pages);
    const auto end = all.begin() + std::min(total, page * rows_on_a_page);
    // Running jobs come first, then the latest to finish.
    std::ranges::partial_sort(all, end, {}, [](const Job* job) {
      return std::tuple(job->state != State::Running, -job->result.finished_unix_ms, std::string_view(job->input),
                        std::string_view(job->destination));
    });
    for (auto job = all.begin() + ((page - 1) * rows_on_a_page); job != end; ++job) jobs.push_back(**job);
  }

  Value with_products(bool looks_at_disk) const {
    Value::List full = rows;
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      const std::vector<std::string> suffixes = listed_products(jobs[index]);
      const auto presence = looks_at_disk ? presence_of(jobs[index], suffixes) : std::vector<Presence>(suffixes.size());
      Value::List files;
      for (std::size_t at = 0; at < suffixes.size(); ++at) {
        files.emplace_back(Value::Map{{"suffix", suffixes[at]},
                                      {"presence", presence_names.at(static_cast<std::size_t>(presence[at]))}});
      }
      full[index].set("files", std::move(files));
    }
    return Value::Map{{"total", total},
                      {"page", page},
                      {"pages", pages},
                      {"first", ((page - 1) * rows_on_a_page) + 1},
                      {"jobs", std::move(full)}};
  }

  std::string name;
  std::int64_t total;
  std::int64_t pages;
  std::int64_t page = 1;
  std::vector<Job> jobs;
  Value::List rows;
};

}  // namespace

Value Overview::shown_of(const Job& job) const {
  std::string path = job.input;
  for (const SharedSettings& watch : config_.watches) {
    if (is_inside(job.input, watch->folder) && is_inside(job.destination, watch->output))
      path = job.input.substr(watch->folder.size() + 1);
  }
  const std::size_t slash = path.rfind('/');
  Value shown = Value::Map{{"name", printable(file_name(path))},
                           {"folder", slash == std::string::npos ? "" : printable(path.substr(0, slash))},
                           {"pipeline", printable(job.pipeline)},
                           {"state", name_of(job.state)},
                           {"reason", reason_of(job, ledger_.problems())}};
  if (job.state != State::Ok && job.state != State::Failed) return shown;
  Value::List warnings = warnings_of(job.result);
  for (Value& warning : warnings) warning = "Warning: " + warning.as_string();
  shown.set("warnings", std::move(warnings));
  if (job.state == State::Failed || job.result.summary.empty()) return shown;
  const Value summary = parse_json(job.result.summary);
  for (const view::Figure& figure : view::headline_figures(summary)) {
    if (figure.short_label != std::string_view("MACs")) shown.set(figure.short_label, figure_cell(figure));
  }
  const Value& accuracy = summary["accuracy"];
  shown.set("accuracy", accuracy.is_null() ? Value::Map{{"status", summary["verification"]}} : accuracy);
  return shown;
}

bool Overview::matches(const std::string& id, const Job& job, const std::vector<std::wstring>& words) {
  if (words.empty()) return true;
  const std::string version = fmt::format("{} {} {} {} {}", name_of(job.state), job.result.finished_unix_ms,
                                          job.result.summary.size(), job.pipeline, reason_of(job, ledger_.problems()));
  Searched& searched = searched_[id];
  if (searched.version != version) {
    const Value shown = shown_of(job);
    const std::string path = shown["folder"].as_string() + '/' + shown["name"].as_string();
    searched = {version, in_lower_case(all_text_in(Value::List{shown, path, listed_products(job)}))};
  }
  return std::ranges::all_of(words,
                             [&](const std::wstring& word) { return searched.text.find(word) != std::wstring::npos; });
}

std::function<std::string(bool)> Overview::draft(const std::map<std::string, std::string>& query) {
  const auto asked = [&](const std::string& key) { return query.contains(key) ? query.at(key) : ""; };
  const std::vector<std::wstring> words = search_words(asked("search"));
  std::erase_if(searched_, [&](const auto& entry) { return !ledger_.jobs().contains(entry.first); });
  std::array<std::int64_t, state_names.size()> counts{};
  std::map<std::string, std::vector<const Job*>> lists{{"queue", {}}, {"failures", {}}, {"history", {}}};
  for (const auto& [id, job] : ledger_.jobs()) {
    ++counts.at(static_cast<std::size_t>(job.state));
    if (matches(id, job, words))
      lists[job.state == State::Ok ? "history" : job.state == State::Failed ? "failures" : "queue"].push_back(&job);
  }
  std::vector<JobPage> pages;
  for (auto& [name, jobs] : lists) {
    JobPage& page = pages.emplace_back(name, std::move(jobs), asked(name));
    for (const Job& job : page.jobs) {
      page.rows.push_back(to_value(job, ledger_.problems()));
      page.rows.back().set("shown", shown_of(job));
    }
  }
  Value totals;
  for (std::size_t state = 0; state < counts.size(); ++state) totals.set(state_names.at(state), counts.at(state));
  Value::List watches;
  for (const SharedSettings& watch : config_.watches)
    watches.emplace_back(Value::Map{{"dir", watch->folder}, {"pipeline", watch->pipeline}, {"output", watch->output}});
  const Value head = Value::Map{{"version", version()},
                                {"counts", totals},
                                {"watches", std::move(watches)},
                                {"problems", problem_list(ledger_.problems())}};
  return [head, pages = std::move(pages)](bool looks_at_disk) {
    Value document = head;
    for (const JobPage& page : pages) document.set(page.name, page.with_products(looks_at_disk));
    return to_json(document);
  };
}

}  // namespace tflpipe::daemon
