#include "web/site.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "jobs/summary.h"
#include "support/files/read.h"
#include "tflpipe/error.h"
#include "tflpipe/installation.h"
#include "web/documents.h"

namespace tflpipe::daemon {
namespace {

constexpr long most_disk_lookers = 4;
constexpr const char* html_type = "text/html; charset=utf-8";
constexpr const char* json_type = "application/json";
constexpr const char* policy_header = "Content-Security-Policy";

Response not_found() { return {.status = 404, .body = "There is nothing here.\n"}; }

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    if (std::isalnum(byte) != 0 || byte == '.' || byte == '_' || byte == '-') encoded += static_cast<char>(byte);
    else encoded += fmt::format("%{:02X}", byte);
  }
  return encoded;
}

Response page_part(const std::string& name, const std::string& content_type) {
  return {.content_type = content_type,
          .body = std::string(files::read_file(data_folder() + "/daemon/" + name).text()),
          .headers = {{policy_header, "default-src 'self'; img-src data:; frame-ancestors 'none'"}}};
}

Response lost_product(const Job& job, const std::string& suffix, Presence presence) {
  return {.status = 404,
          .body = fmt::format("{} was {} after the job had made it. To have it made again, touch {} or put it back.\n",
                              printable(file_name(job.destination + suffix)),
                              presence == Presence::Moved ? "moved or removed" : "replaced by another file",
                              printable(file_name(job.input)))};
}

Response product(const Job& job, const std::string& suffix) {
  const std::string path = job.destination + suffix;
  const bool is_json = suffix.ends_with(".json");
  const std::string disposition =
      fmt::format("{}; filename*=UTF-8''{}", is_json ? "inline" : "attachment", percent_encoded(file_name(path)));
  try {
    // Whoever can write to the output folder must not gain the daemon's right to read, by leaving a link there.
    return {.content_type = is_json ? json_type : "application/octet-stream",
            .file = files::Descriptor(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK),
            .headers = {{"Content-Disposition", disposition}}};
  } catch (const files::FileError&) {
    return not_found();
  }
}

/// Removes and returns the text up to a separator.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace

Subscription Site::answer(std::string_view target, const HttpServer::Reply& reply) {
  constexpr std::string_view jobs_prefix = "/jobs/";
  constexpr std::string_view product_prefix = "product";
  std::string_view path = take_until(target, '?');
  if (path == "/api/overview") return answer_overview(target, reply);
  if (!path.starts_with(jobs_prefix)) {
    reply(document(path));
    return {};
  }
  path.remove_prefix(jobs_prefix.size());
  const auto found = ledger_.jobs().find(std::string(take_until(path, '/')));
  const bool is_page = path == "report";
  const std::string suffix = is_page                            ? std::string(report_suffix)
                             : path.starts_with(product_prefix) ? percent_decoded(path.substr(product_prefix.size()))
                                                                : "";
  if (found == ledger_.jobs().end() || std::ranges::count(found->second.result.products, suffix) == 0) {
    reply(not_found());
    return {};
  }
  const Job& job = found->second;
  const Presence presence = presence_of(job, {suffix}).front();
  if (presence == Presence::Present && is_page) return reports_.answer(job, reply);
  reply(presence == Presence::Present ? product(job, suffix) : lost_product(job, suffix, presence));
  return {};
}

Response Site::document(std::string_view path) const {
  if (path == "/") return page_part("index.html", html_type);
  if (path == "/page.css") return page_part("page.css", "text/css; charset=utf-8");
  if (path == "/page.js") return page_part("page.js", "text/javascript; charset=utf-8");
  if (path == "/healthz") return {.content_type = json_type, .body = health_json(ledger_)};
  if (path == "/api/jobs") return {.content_type = json_type, .body = all_jobs_json(ledger_)};
  if (path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = metrics_text(ledger_, config_, activity_)};
  }
  return not_found();
}

Subscription Site::answer_overview(std::string_view query, const HttpServer::Reply& reply) {
  std::map<std::string, std::string> fields;
  while (!query.empty()) {
    std::string_view field = take_until(query, '&');
    const std::string key(take_until(field, '='));
    fields[key] = percent_decoded(field);
  }
  const auto make = overview_.draft(fields);
  const auto send = [reply](std::string json) { reply({.content_type = json_type, .body = std::move(json)}); };
  // A share whose server is gone must not take all the threads that jobs need too.
  if (disk_lookers_.use_count() > most_disk_lookers) {
    send(make(false));
    return {};
  }
  return loop_.in_background([make, looker = disk_lookers_] { return make(true); }, send);
}

}  // namespace tflpipe::daemon
