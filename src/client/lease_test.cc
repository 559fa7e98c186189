#include "client/test_fixture.h"

namespace watchkv {
namespace {

// A handle kept at this TTL must outlast a busy machine's pauses and a restart.
constexpr auto kSafeTtl = 15s;

class LeaseTest : public ClientTest {
 protected:
  bool Exists(LeaseId lease) const { return client.LeaseTimeToLive(lease).ok(); }

  Inbox<absl::Status> losses;
};

TEST_F(LeaseTest, RevokingDeletesItsKeysInOneRevision) {
  const Lease lease = Must(client.GrantLease(1h));
  Must(client.Put("/b", "v", {.lease = lease.id}));
  const TxnResult txn = Must(client.Commit(
      Txn().If(Compare::LeaseOf("/b") == lease.id).Then(Op::Put("/a", "v", {.lease = lease.id}))));
  EXPECT_FALSE(Must(client.Commit(Txn().If(Compare::LeaseOf("/b") == 0))).succeeded);
  EXPECT_EQ(Must(client.Get("/a"))->lease, lease.id);
  EXPECT_EQ(Must(client.ListLeases()), std::vector{lease.id});
  const LeaseInfo info = Must(client.LeaseTimeToLive(lease.id, /*with_keys=*/true));
  EXPECT_EQ(info.keys, (Keys{"/a", "/b"}));
  EXPECT_EQ(info.lease.ttl, 1h);
  EXPECT_TRUE(info.remaining > 0s && info.remaining <= 1h);

  EXPECT_EQ(Must(client.RevokeLease(lease.id)), txn.revision + 1);
  EXPECT_EQ(KeysOf(Selector::Prefix("/")), Keys{});
}

TEST_F(LeaseTest, BadLeasesAndTtlsAreRefused) {
  EXPECT_EQ(client.Put("/a", "v", {.lease = 7}).status().code(), Code::kNotFound);
  EXPECT_EQ(client.RevokeLease(7).status().code(), Code::kNotFound);
  EXPECT_EQ(client.RenewLease(7).status().code(), Code::kNotFound);
  EXPECT_EQ(client.LeaseTimeToLive(7).status().code(), Code::kNotFound);
  EXPECT_EQ(client.KeepLease(7).status().code(), Code::kNotFound);
  EXPECT_EQ(client.GrantLease(0s).status().code(), Code::kInvalidArgument);
  EXPECT_EQ(client.GrantLease(9'000'000'001s).status().code(), Code::kOutOfRange);
  EXPECT_TRUE(Must(client.HoldLease(9'000'000'000s)).Alive());
}

TEST_F(LeaseTest, AHandleOutlastsItsTtlARestartAndItsClient) {
  const LeaseHandle handle = Must(ClientOf({server.url()}).HoldLease(kSafeTtl));
  Must(client.Put("/kept", "v", {.lease = handle.id()}));
  const Lease unkept = Must(client.GrantLease(kSafeTtl + 1s));
  server.Kill();
  server.Start();
  Eventually([&] { return absl::IsNotFound(client.LeaseTimeToLive(unkept.id).status()); });
  EXPECT_TRUE(handle.Alive());
  EXPECT_EQ(ValueOf("/kept"), "v");
}

TEST_F(LeaseTest, AHandleRevokesUnlessReleased) {
  LeaseHandle handle = Must(client.HoldLease(1h));
  const LeaseId replaced = handle.id();
  handle = Must(client.HoldLease(1h));
  EXPECT_FALSE(Exists(replaced));

  const LeaseId released = handle.Release();
  EXPECT_FALSE(handle.Alive());
  EXPECT_TRUE(handle.Revoke().ok());
  EXPECT_TRUE(Exists(released));
  {
    const LeaseHandle adopter = Must(client.KeepLease(released));
    EXPECT_EQ(adopter.ttl(), 1h);
  }
  EXPECT_FALSE(Exists(released));
}

TEST_F(LeaseTest, AnotherClientsRevocationIsALossAndTheCallbackMayDropTheHandle) {
  std::optional<LeaseHandle> handle;
  Gate stored;
  handle = Must(client.HoldLease(kSafeTtl, [&](const absl::Status& reason) {
    stored.Pass();
    EXPECT_FALSE(handle->Alive());
    handle.reset();
    losses.Callback()(reason);
  }));
  Must(client.RevokeLease(handle->id()));
  stored.Open();
  EXPECT_EQ(losses.Take().code(), Code::kNotFound);
}

TEST_F(LeaseTest, ASilentServerIsALossThatNothingUndoes) {
  const LeaseHandle handle = Must(client.HoldLease(2s, losses.Callback()));
  server.Freeze();
  // Every renewal that was answered had been sent by now.
  const auto latest_expiry = std::chrono::steady_clock::now() + 2s;
  std::this_thread::sleep_until(latest_expiry);
  EXPECT_FALSE(handle.Alive());
  EXPECT_EQ(losses.Take().code(), Code::kDeadlineExceeded);
  server.Thaw();
  Eventually([&] { return absl::IsNotFound(client.LeaseTimeToLive(handle.id()).status()); });
  EXPECT_FALSE(handle.Alive());
}

}  // namespace
}  // namespace watchkv
