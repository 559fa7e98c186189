#pragma once

#include <memory>

#include "api/errors.h"
#include "net/budget.h"
#include "net/limits.h"
#include "state/range.h"
#include "state/read_cost.h"
#include "state/transaction.h"

namespace watchkv::api {

// Gives a handler a way to answer a range or a read-only transaction of any size. A large reply
// is built only once the budget has room for it.
template <typename Base>
class ReadsInTurn : public Base {
 public:
  using Base::Base;

 protected:
  using Request = typename Base::RequestType;
  using Claim = net::Budget::Claim;

  void AnswerInTurn(Request request, Claim claim = {}) {
    this->Read(Query{std::move(request), std::move(claim), this->context_.budget,
                     this->call_.reply_weight()},
               [this](Result<Turn> turn) {
                 turn.ok() ? OnTurn(*std::move(turn)) : this->Fail(turn.status());
               });
  }

 private:
  struct Turn {
    state::Reply reply;
    Claim claim;
    // Set in place of those if it must wait for this many bytes.
    std::unique_ptr<Request> postponed;
    std::size_t wanted_bytes = 0;
  };

  struct Query {
    Result<Turn> operator()(store::Reader& reader) {
      // What may not wait reads little.
      if (!reader.may_wait()) return Run(reader, {});
      const state::ReadCost cost = state::CostOf(reader, request);
      const std::size_t most = budget.max_claim_bytes() / weight;
      const state::ReplyRoom room{std::min(cost.reply_bytes, most), most};
      if (cost.certain && cost.reply_bytes > room.most_bytes()) return room.Exceeded();
      const std::size_t wanted =
          std::min(cost.peak_bytes + cost.reply_bytes * (weight - 1), budget.max_claim_bytes());
      // A range that grew a little while it waited does not wait again.
      const bool covered = wanted <= net::kSmallReplyBytes || wanted <= claim.bytes() / 4 * 5;
      if (covered || budget.TryGrow(claim, wanted)) return Run(reader, room);
      claim = {};
      return Turn{.postponed = std::make_unique<Request>(std::move(request)),
                  .wanted_bytes = wanted};
    }

    Result<Turn> Run(store::Reader& reader, const state::ReplyRoom& room) {
      Result<state::Reply> reply = Build(reader, request, room);
      if (!reply.ok()) return std::move(reply).status();
      return Turn{*std::move(reply), std::move(claim)};
    }

    Request request;
    Claim claim;
    net::Budget& budget;
    std::size_t weight;
  };

  static auto Build(store::Reader& reader, const etcdserverpb::RangeRequest& request,
                    const state::ReplyRoom& room) {
    return state::Range(reader, request, room);
  }
  static auto Build(store::Reader& reader, const etcdserverpb::TxnRequest& request,
                    const state::ReplyRoom& room) {
    return state::Transact(reader, request, room);
  }

  void OnTurn(Turn&& turn) {
    net::Budget& budget = this->context_.budget;
    if (turn.postponed) {
      postponed_ = std::move(turn.postponed);
      return budget.Await(turn.wanted_bytes, this->call_.weak_from_this(),
                          this->FromAnyThread([this](Claim claim) {
                            AnswerInTurn(std::move(*postponed_), std::move(claim));
                          }));
    }
    const auto send = [&] { this->Answer(Result<state::Reply>(std::move(turn.reply))); };
    turn.claim.bytes() == 0 ? send() : budget.HandOver(std::move(turn.claim), send);
  }

  std::unique_ptr<Request> postponed_;
};

}  // namespace watchkv::api
