#include "web/site.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/files/read.h"
#include "tflpipe/installation.h"
#include "web/documents.h"

namespace tflpipe::daemon {
namespace {

constexpr std::size_t max_renderings = 4;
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

bool lists(const Job& job, std::string_view suffix) { return std::ranges::count(job.result.products, suffix) > 0; }

Response product(const Job& job, const std::string& suffix) {
  const std::string path = job.destination + suffix;
  if (!lists(job, suffix) || !stamp_of(path)) return not_found();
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
  if (!path.starts_with(jobs_prefix)) {
    reply(document(path, target));
    return {};
  }
  path.remove_prefix(jobs_prefix.size());
  const auto found = ledger_.jobs().find(std::string(take_until(path, '/')));
  const Job* job = found == ledger_.jobs().end() ? nullptr : &found->second;
  if (job != nullptr && path == "report" && lists(*job, report_suffix)) return render_report(*job, reply);
  const bool is_product = job != nullptr && path.starts_with(product_prefix);
  reply(is_product ? product(*job, percent_decoded(path.substr(product_prefix.size()))) : not_found());
  return {};
}

Response Site::document(std::string_view path, std::string_view query) const {
  if (path == "/") return page_part("index.html", html_type);
  if (path == "/page.css") return page_part("page.css", "text/css; charset=utf-8");
  if (path == "/page.js") return page_part("page.js", "text/javascript; charset=utf-8");
  if (path == "/healthz") return {.content_type = json_type, .body = health_json(ledger_)};
  if (path == "/api/jobs") return {.content_type = json_type, .body = all_jobs_json(ledger_)};
  if (path == "/api/overview") {
    const std::string search = take_until(query, '=') == "search" ? percent_decoded(take_until(query, '&')) : "";
    return {.content_type = json_type, .body = overview_json(ledger_, config_, search)};
  }
  if (path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = metrics_text(ledger_, config_, activity_)};
  }
  return not_found();
}

Subscription Site::render_report(const Job& job, const HttpServer::Reply& reply) {
  std::erase_if(renderings_, [](const auto& rendering) { return rendering.expired(); });
  if (renderings_.size() >= max_renderings) {
    reply({.status = 503, .body = "Too many reports are being drawn; try again.\n", .headers = {{"Retry-After", "2"}}});
    return {};
  }
  const WatchSettings& settings = *config_.watches.front();
  const Launch launch{.command = {settings.program, "report", job.destination + std::string(report_suffix)},
                      .folder = settings.working_folder};
  auto child = std::make_shared<Child>(loop_, launch, [reply](Exit exit) {
    if (exit.status != 0) return reply({.status = 500, .body = "The report cannot be drawn: " + exit.reason() + '\n'});
    // The page holds names from a stranger's model, so it gets no access to the rest of the site.
    reply({.content_type = html_type, .body = std::move(exit.output), .headers = {{policy_header, "sandbox"}}});
  });
  renderings_.push_back(child);
  return child;
}

}  // namespace tflpipe::daemon
