#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config.h"
#include "jobs/job.h"
#include "system/child.h"
#include "web/http_server.h"

namespace tflpipe::daemon {

/// Has `tflpipe report` draw a job's page, once for as long as its report and models stay as they are.
class ReportPages {
 public:
  ReportPages(EventLoop& loop, const Config& config) : loop_(loop), config_(config) {}

  Subscription answer(const Job& job, const HttpServer::Reply& reply);

 private:
  struct Page {
    std::string report;
    std::vector<std::optional<FileStamp>> stamps;
    /// Set while it is being drawn, which goes on if those who wait for it leave.
    std::unique_ptr<Child> child{};
    std::vector<std::weak_ptr<HttpServer::Reply>> waiting{};
    std::string html{};
  };

  void finish(std::list<Page>::iterator page, Exit exit);

  EventLoop& loop_;
  const Config& config_;
  /// The one that was last asked for comes first.
  std::list<Page> pages_;
};

}  // namespace tflpipe::daemon
