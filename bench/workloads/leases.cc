#include <algorithm>
#include <deque>

#include "bench/load.h"
#include "bench/workloads/workloads.h"
#include "etcd/lease.pb.h"

namespace watchkv::bench {
namespace {

// In seconds; longer than any run.
constexpr std::int64_t kShortestTtl = 86'400;

struct Lease {
  std::int64_t id;
  std::int64_t ttl;
};

// The server chooses the ids. TTLs vary, so that a reply about another lease shows.
class Grants : public Load {
 public:
  explicit Grants(Trial& trial)
      : Load(trial, "/etcdserverpb.Lease/LeaseGrant", kBusy), ttls_(kBusy.in_flight) {}

  const std::deque<Lease>& leases() const { return leases_; }

  // Fails unless the server has exactly the leases granted, each with an id of its own.
  void CheckListed() {
    etcdserverpb::LeaseLeasesResponse reply;
    trial_.Invoke("/etcdserverpb.Lease/LeaseLeases", etcdserverpb::LeaseLeasesRequest(), reply);
    std::vector<std::int64_t> listed;
    for (const auto& lease : reply.leases()) listed.push_back(lease.id());
    std::ranges::sort(listed);
    std::ranges::sort(leases_, {}, &Lease::id);
    if (std::ranges::adjacent_find(listed) != listed.end() ||
        !std::ranges::equal(listed, leases_, {}, {}, &Lease::id)) {
      Fail("the {} leases listed are not the {} granted", listed.size(), leases_.size());
    }
  }

 private:
  const Message& MakeRequest(std::size_t slot) override {
    ttls_[slot] = kShortestTtl + trial_.dataset.RandomBelow(1000);
    request_.set_ttl(ttls_[slot]);
    return request_;
  }

  void CheckReply(std::size_t slot, std::string_view reply) override {
    Parse(reply, reply_);
    if (reply_.id() == 0 || reply_.ttl() != ttls_[slot]) {
      Fail("a grant of {} s gave lease {} of {} s", ttls_[slot], reply_.id(), reply_.ttl());
    }
    leases_.push_back({.id = reply_.id(), .ttl = reply_.ttl()});
  }

  std::vector<std::int64_t> ttls_;
  std::deque<Lease> leases_;
  etcdserverpb::LeaseGrantRequest request_;
  etcdserverpb::LeaseGrantResponse reply_;
};

// A keep-alive stream on its own connection. Each reply makes it renew another random lease.
class Renewals : public Call {
 public:
  Renewals(Trial& trial, const std::deque<Lease>& leases, std::size_t in_flight)
      : Call("/etcdserverpb.Lease/LeaseKeepAlive", kStream),
        trial_(trial),
        leases_(leases),
        connection_(trial.loop, trial.server.address()) {
    while (owed_.size() < in_flight) Renew();
    stream_ = connection_.Start(*this);
  }

  void Stop() { stopped_ = true; }

  // After Stop. The replies alone would look the same from a server that moved no deadline.
  void CheckLastTookEffect() {
    trial_.loop.RunUntil([&] { return owed_.empty(); });
    etcdserverpb::LeaseTimeToLiveRequest request;
    request.set_id(last_.lease.id);
    etcdserverpb::LeaseTimeToLiveResponse reply;
    trial_.Invoke("/etcdserverpb.Lease/LeaseTimeToLive", request, reply);
    const auto age = std::chrono::ceil<std::chrono::seconds>(Clock::now() - last_.sent).count();
    if (reply.ttl() < last_.lease.ttl - age) {
      Fail("a lease of {} s has {} s left within {} s of its renewal", last_.lease.ttl, reply.ttl(),
           age);
    }
  }

 private:
  struct Renewal {
    Lease lease;
    Clock::time_point sent;
  };

  void Renew() {
    const Lease& lease = leases_[trial_.dataset.RandomBelow(leases_.size())];
    request_.set_id(lease.id);
    Send(request_);
    owed_.push_back({.lease = lease, .sent = Clock::now()});
  }

  void OnReply(std::string_view reply) override {
    if (owed_.empty()) Fail("a keep-alive stream got more replies than it sent requests");
    last_ = owed_.front();
    owed_.pop_front();
    Parse(reply, reply_);
    if (reply_.id() != last_.lease.id || reply_.ttl() != last_.lease.ttl) {
      Fail("renewing lease {} of {} s gave lease {} of {} s", last_.lease.id, last_.lease.ttl,
           reply_.id(), reply_.ttl());
    }
    trial_.meter.AddLatency(Clock::now() - last_.sent);
    trial_.meter.AddOperations(1);
    if (stopped_) return;
    Renew();
    connection_.Resume(stream_);
  }

  Trial& trial_;
  const std::deque<Lease>& leases_;
  Connection connection_;
  std::int32_t stream_ = 0;
  std::deque<Renewal> owed_;
  Renewal last_{};
  bool stopped_ = false;
  etcdserverpb::LeaseKeepAliveRequest request_;
  etcdserverpb::LeaseKeepAliveResponse reply_;
};

Result MeasureGrants(const Settings& settings) {
  Trial trial(settings, 0, 0);
  Grants grants(trial);
  Result result = grants.Measure();
  grants.CheckListed();
  return result;
}

Result MeasureRenewals(const Settings& settings) {
  Trial trial(settings, 0, 0);
  Grants grants(trial);
  grants.Run(settings.keys());
  std::deque<Renewals> streams;
  while (streams.size() < kBusy.connections) {
    streams.emplace_back(trial, grants.leases(), kBusy.in_flight / kBusy.connections);
  }
  Result result = trial.Measure([&](Clock::time_point end) { trial.loop.RunUntil(end); });
  for (Renewals& stream : streams) stream.Stop();
  for (Renewals& stream : streams) stream.CheckLastTookEffect();
  grants.CheckListed();
  return result;
}

}  // namespace

std::vector<Workload> LeaseWorkloads() {
  return {
      {"lease-grant",
       "Grants leases that outlast the run, so a faster server ends up holding more;\n"
       "256 in flight on 16 connections.",
       MeasureGrants},
      {"lease-renew",
       "Renews random leases out of 100,000; 256 in flight on 16 keep-alive streams,\n"
       "each on its own connection.",
       MeasureRenewals},
  };
}

}  // namespace watchkv::bench
