// etcd's KV service.
#include "api/handler.h"
#include "api/methods.h"
#include "api/reads_in_turn.h"
#include "api/validation.h"
#include "state/hold_token.h"
#include "state/range_pager.h"
#include "state/transaction.h"

namespace watchkv::api {
namespace {

using etcdserverpb::CompactionRequest;
using etcdserverpb::RangeRequest;
using etcdserverpb::TxnRequest;
using internal::Command;
using state::Reply;

Freshness FreshnessOfRead(bool serializable) {
  return serializable ? Freshness::kAsItIs : Freshness::kRequired;
}

// As in etcd, a transaction is if all its operations are.
bool IsSerializable(const TxnRequest& request) {
  const auto allows = [](const etcdserverpb::RequestOp& op) {
    return op.request_range().serializable();
  };
  return request.success_size() + request.failure_size() > 0 &&
         std::ranges::all_of(request.success(), allows) &&
         std::ranges::all_of(request.failure(), allows);
}

class RangeHandler final : public ReadsInTurn<SingleRequestHandler<RangeRequest>> {
 public:
  using ReadsInTurn::ReadsInTurn;

 private:
  Freshness FreshnessOf(const RequestType& request) const override {
    return FreshnessOfRead(request.serializable());
  }

  void OnRequest(RangeRequest request, std::string_view) override {
    if (const absl::Status valid = Validate(request); !valid.ok()) return Fail(valid);
    AnswerInTurn(std::move(request));
  }
};

class RangeStreamHandler final : public SingleRequestHandler<RangeRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

  void OnWritable() override {
    if (std::exchange(reading_, true)) return;
    Read([pager = pager_](store::Reader& reader) { return pager->Next(reader); },
         [this](Result<Reply> piece) { SendPiece(std::move(piece)); });
  }

 private:
  Freshness FreshnessOf(const RequestType& request) const override {
    return FreshnessOfRead(request.serializable());
  }

  void OnRequest(RangeRequest request, std::string_view) override {
    if (const absl::Status valid = Validate(request); !valid.ok()) return Fail(valid);
    if (!state::InKeyOrder(request)) {
      return Fail(absl::UnimplementedError("RangeStream does not support custom sort orders"));
    }
    if (state::HasRevisionBounds(request)) {
      return Fail(absl::UnimplementedError("RangeStream does not support revision filters"));
    }
    pager_ = std::make_shared<state::RangePager>(std::move(request));
    OnWritable();
  }

  void SendPiece(Result<Reply> piece) {
    if (!piece.ok()) return Fail(piece.status());
    if (pager_->done()) state::AppendHeader(piece->body, piece->revision, context_.origin);
    std::string message;
    wire::AppendBytes(message, etcdserverpb::RangeStreamResponse::kRangeResponseFieldNumber,
                      piece->body);
    call_.Send(std::move(message));
    if (pager_->done()) return call_.Finish(absl::OkStatus());
    reading_ = false;
    if (call_.writable()) OnWritable();
  }

  std::shared_ptr<state::RangePager> pager_;
  bool reading_ = false;
};

template <typename Request, Command::KindCase kKind>
class WriteHandler : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 protected:
  Freshness FreshnessOf(const Request&) const override { return this->FreshnessOfWrite(); }

  virtual void OnOutcome(Result<Reply> outcome) { this->Answer(std::move(outcome)); }

  void Write(std::string_view encoded, Growth growth) {
    std::string hold;
    if (const std::string_view text = this->call_.metadata("watchkv-hold"); !text.empty()) {
      const auto token = state::HoldToken::Parse(text);
      if (!token.ok()) return this->Fail(token.status());
      hold = token->ToString();
    }
    this->Submit(
        kKind, encoded, growth, [this](Result<Reply> outcome) { OnOutcome(std::move(outcome)); },
        hold);
  }
};

template <typename Request, Command::KindCase kKind>
class PlainWriteHandler final : public WriteHandler<Request, kKind> {
 public:
  using WriteHandler<Request, kKind>::WriteHandler;

 private:
  void OnRequest(Request request, std::string_view encoded) override {
    if (const absl::Status valid = Validate(request); !valid.ok()) return this->Fail(valid);
    this->Write(encoded, kKind == Command::kPut ? Growth::kMayGrow : Growth::kNone);
  }
};

class TxnHandler final : public ReadsInTurn<WriteHandler<TxnRequest, Command::kTxn>> {
 public:
  using ReadsInTurn::ReadsInTurn;

 private:
  Freshness FreshnessOf(const RequestType& request) const override {
    return state::IsReadOnly(request) ? FreshnessOfRead(IsSerializable(request))
                                      : FreshnessOfWrite();
  }

  void OnRequest(TxnRequest request, std::string_view encoded) override {
    const absl::Status valid = Validate(request, context_.settings.max_txn_ops);
    if (!valid.ok()) return Fail(valid);
    if (!state::IsReadOnly(request)) return Write(encoded, GrowthOf(request));
    AnswerInTurn(std::move(request));
  }
};

class CompactHandler final : public WriteHandler<CompactionRequest, Command::kCompact> {
 public:
  using WriteHandler::WriteHandler;

 private:
  void OnRequest(CompactionRequest request, std::string_view encoded) override {
    physical_ = request.physical();
    Write(encoded, Growth::kNone);
  }

  void OnOutcome(Result<Reply> outcome) override {
    if (!outcome.ok() || !physical_) return Answer(std::move(outcome));
    context_.store.compactor().Wake(FromAnyThread([this, outcome](const absl::Status& removed) {
      removed.ok() ? Answer(outcome) : Fail(removed);
    }));
  }

  bool physical_ = false;
};

using PutHandler = PlainWriteHandler<etcdserverpb::PutRequest, Command::kPut>;
using DeleteHandler = PlainWriteHandler<etcdserverpb::DeleteRangeRequest, Command::kDeleteRange>;

}  // namespace

std::vector<Method> KvMethods() {
  constexpr std::string_view kService = "etcdserverpb.KV";
  return {
      Method::Of<RangeHandler, AsPermitted>(kService, "Range", {"/v3/kv/range"}),
      Method::Of<RangeStreamHandler, AsPermitted>(kService, "RangeStream", {"/v3/kv/rangestream"}),
      Method::Of<PutHandler, AsPermitted>(kService, "Put", {"/v3/kv/put"}),
      Method::Of<DeleteHandler, AsPermitted>(kService, "DeleteRange", {"/v3/kv/deleterange"}),
      Method::Of<TxnHandler, AsPermitted>(kService, "Txn", {"/v3/kv/txn"}),
      Method::Of<CompactHandler, RootOnly>(kService, "Compact", {"/v3/kv/compaction"})};
}

}  // namespace watchkv::api
