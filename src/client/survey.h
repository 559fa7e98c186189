#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include "client/connector.h"

namespace watchkv::inline client {

// Puts one question to several members at once, so silent ones cost one timeout between them.
// A Report has an `endpoint` and a `failure`.
template <typename Report>
class Survey {
 public:
  // Runs on a thread for each member.
  using Question = std::function<absl::Status(Connection&, Deadline, Report&)>;

  Survey(const Connector& origin, std::chrono::milliseconds timeout, Question question)
      : origin_(origin), timeout_(timeout), question_(std::move(question)) {}

  void Ask(std::vector<std::string> urls, Report known) {
    answers_.push_back(
        std::async(std::launch::async, &Survey::AskAt, this, std::move(urls), std::move(known)));
  }

  // In the order asked. More may be asked afterwards.
  std::vector<Report> Collect() {
    std::vector<Report> reports;
    reports.reserve(answers_.size());
    for (std::future<Report>& answer : answers_) reports.push_back(answer.get());
    answers_.clear();
    return reports;
  }

 private:
  // Tries each of a member's URLs, until one answers.
  Report AskAt(const std::vector<std::string>& urls, Report report) const {
    report.failure = absl::UnavailableError("it has not been started");
    for (const std::string& url : urls) {
      report.endpoint = url;
      const auto connector = origin_.Only(url);
      report.failure = connector.status();
      if (!connector.ok()) continue;
      report.failure = (*connector)->Read(After(timeout_), [&](Connection& to, Deadline by) {
        return question_(to, by, report);
      });
      if (report.failure.ok()) break;
    }
    return report;
  }

  const Connector& origin_;
  const std::chrono::milliseconds timeout_;
  const Question question_;
  std::vector<std::future<Report>> answers_;
};

}  // namespace watchkv::inline client
