#pragma once

#include "jobs/scheduler.h"
#include "web/http_server.h"
#include "web/overview.h"
#include "web/report_pages.h"

namespace tflpipe::daemon {

/// The server's addresses. No part of a request ever becomes a path: products are looked up in the ledger.
class Site {
 public:
  Site(EventLoop& loop, const Config& config, const Ledger& ledger, const Activity& activity)
      : loop_(loop),
        config_(config),
        ledger_(ledger),
        activity_(activity),
        overview_(config, ledger),
        reports_(loop, config) {}

  Subscription answer(std::string_view target, const HttpServer::Reply& reply);

 private:
  Response document(std::string_view path) const;
  Subscription answer_overview(std::string_view query, const HttpServer::Reply& reply);

  EventLoop& loop_;
  const Config& config_;
  const Ledger& ledger_;
  const Activity& activity_;
  Overview overview_;
  ReportPages reports_;
  /// Each overview that is looking at the disk holds a copy.
  std::shared_ptr<bool> disk_lookers_ = std::make_shared<bool>();
};

}  // namespace tflpipe::daemon
