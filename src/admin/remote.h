// All of this room that names grpc++ is behind this header.
#pragma once

#include <google/protobuf/message_lite.h>

#include <chrono>
#include <memory>

#include "admin/jobs.h"

namespace watchkv::admin {

using Message = google::protobuf::MessageLite;

// One call of any shape, for one thread. Destroying it cancels the call.
class Call {
 public:
  virtual ~Call() = default;

  // Does nothing while the last request is still on its way. A failure shows in Receive.
  virtual void Send(const Message& request) = 0;

  enum class Got { kMessage, kNothingYet, kEnd };
  // After kNothingYet, pass the same `response` again, and keep it alive as long as the call.
  virtual Result<Got> Receive(Message& response, std::chrono::milliseconds wait) = 0;

  // For a server that must not fall silent. Returns false at a clean end.
  Result<bool> Next(Message& response);

 private:
  // Returns once nothing refers to the response.
  virtual void Cancel() = 0;
};

// A connection to a watchkv or an etcd, for methods that the client library has no use for.
class Remote {
 public:
  // To the first member that answers, logged in if `origin` has a user. Fails with kUnavailable if
  // none does. A call whose reply is too large to buffer fails with kResourceExhausted.
  static Result<std::unique_ptr<Remote>> Connect(const Origin& origin);
  virtual ~Remote() = default;

  // `method` is "/package.Service/Method". Open leaves the call open for more requests.
  virtual std::unique_ptr<Call> Open(const char* method, const Message& first_request) = 0;
  virtual std::unique_ptr<Call> Ask(const char* method, const Message& only_request) = 0;
};

}  // namespace watchkv::admin
