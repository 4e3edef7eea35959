#pragma once

#include "jobs/scheduler.h"
#include "web/http_server.h"

namespace tflpipe::daemon {

/// The server's addresses. No part of a request ever becomes a path: products are looked up in the ledger.
class Site {
 public:
  Site(EventLoop& loop, const Config& config, const Ledger& ledger, const Activity& activity)
      : loop_(loop), config_(config), ledger_(ledger), activity_(activity) {}

  Subscription answer(std::string_view target, const HttpServer::Reply& reply);

 private:
  Response document(std::string_view path, std::string_view query) const;
  Subscription render_report(const Job& job, const HttpServer::Reply& reply);

  EventLoop& loop_;
  const Config& config_;
  const Ledger& ledger_;
  const Activity& activity_;
  std::vector<std::weak_ptr<void>> renderings_;
};

}  // namespace tflpipe::daemon
