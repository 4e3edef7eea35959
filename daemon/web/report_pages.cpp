#include "web/report_pages.h"

#include <algorithm>

namespace tflpipe::daemon {
namespace {

constexpr std::ptrdiff_t most_drawn_at_once = 4;
constexpr std::size_t most_bytes_kept = 64 << 20;

// The page holds names from a stranger's model, so its script gets no access to the rest of the site.
Response sandboxed_page(std::string html) {
  return {.content_type = "text/html; charset=utf-8",
          .body = std::move(html),
          .headers = {{"Content-Security-Policy", "sandbox allow-scripts"}}};
}

}  // namespace

Subscription ReportPages::answer(const Job& job, const HttpServer::Reply& reply) {
  const std::string report = job.destination + std::string(report_suffix);
  const std::vector stamps{stamp_of(report), stamp_of(job.destination + std::string(model_suffix)),
                           stamp_of(job.input)};
  auto page =
      std::ranges::find_if(pages_, [&](const Page& each) { return each.report == report && each.stamps == stamps; });
  if (page == pages_.end()) {
    if (std::ranges::count_if(pages_, [](const Page& each) { return each.child != nullptr; }) >= most_drawn_at_once) {
      reply(
          {.status = 503, .body = "Too many reports are being drawn; try again.\n", .headers = {{"Retry-After", "2"}}});
      return {};
    }
    const WatchSettings& settings = *config_.watches.front();
    page = pages_.insert(pages_.begin(), {report, stamps});
    page->child = std::make_unique<Child>(
        loop_, Launch{.command = {settings.program, "report", report}, .folder = settings.working_folder},
        [this, page](Exit exit) { finish(page, std::move(exit)); });
  }
  pages_.splice(pages_.begin(), pages_, page);
  if (!page->child) {
    reply(sandboxed_page(page->html));
    return {};
  }
  const auto waiting = std::make_shared<HttpServer::Reply>(reply);
  page->waiting.push_back(waiting);
  return waiting;
}

void ReportPages::finish(std::list<Page>::iterator page, Exit exit) {
  for (const auto& waiting : std::exchange(page->waiting, {})) {
    const auto reply = waiting.lock();
    if (reply && exit.status == 0) (*reply)(sandboxed_page(exit.output));
    else if (reply) (*reply)({.status = 500, .body = "The report cannot be drawn: " + exit.reason() + '\n'});
  }
  page->html = std::move(exit.output);
  page->child.reset();
  if (exit.status != 0) pages_.erase(page);
  std::size_t newer_bytes = 0;
  pages_.remove_if([&](const Page& each) {
    return std::exchange(newer_bytes, newer_bytes + each.html.size()) > most_bytes_kept && !each.child;
  });
}

}  // namespace tflpipe::daemon
