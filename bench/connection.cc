#include "bench/connection.h"

#include <nghttp2/nghttp2.h>

#include <string_view>

namespace watchkv::bench {
namespace {

constexpr std::int32_t kLargeWindowBytes = 1 << 30;
constexpr std::size_t kMaxWriteBytes = 256 << 10;

std::string_view View(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// Both must outlast the session, since nghttp2 is told not to copy them.
nghttp2_nv Header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

}  // namespace

struct Connection::Callbacks {
  template <typename Action>
  static int WithCall(void* self, std::int32_t stream, Action action) {
    auto& connection = *static_cast<Connection*>(self);
    try {
      void* call = nghttp2_session_get_stream_user_data(connection.session_.get(), stream);
      if (call != nullptr) action(*static_cast<Call*>(call));
      return 0;
    } catch (const std::exception&) {
      connection.failure_ = std::current_exception();
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  }

  static int OnHeader(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                      std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                      std::uint8_t, void* self) {
    return WithCall(self, frame->hd.stream_id, [&](Call& call) {
      call.ReceiveHeader(View(name, name_size), View(value, value_size));
    });
  }

  static int OnData(nghttp2_session*, std::uint8_t, std::int32_t stream, const std::uint8_t* data,
                    std::size_t size, void* self) {
    return WithCall(self, stream, [&](Call& call) { call.ReceiveData(View(data, size)); });
  }

  // A stream's own side stays open, so nghttp2 would not report that the server has ended it.
  static int OnFrame(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    if (frame->hd.type != NGHTTP2_HEADERS || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM)) return 0;
    return WithCall(self, frame->hd.stream_id, [](Call& call) {
      if (call.kind() == Call::kStream) call.Close(NGHTTP2_NO_ERROR);
    });
  }

  static int OnClose(nghttp2_session*, std::int32_t stream, std::uint32_t error, void* self) {
    return WithCall(self, stream, [&](Call& call) { call.Close(error); });
  }

  static ssize_t ProvideData(nghttp2_session*, std::int32_t, std::uint8_t* space, std::size_t size,
                             std::uint32_t* flags, nghttp2_data_source* source, void*) {
    auto& call = *static_cast<Call*>(source->ptr);
    if (!call.has_output()) return NGHTTP2_ERR_DEFERRED;
    size = call.TakeOutput({space, size});
    if (call.kind() != Call::kStream && !call.has_output()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static nghttp2_session* NewSession(Connection* self) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
    self->CheckSession(nghttp2_session_callbacks_new(&callbacks));
    self->CheckSession(nghttp2_option_new(&options));
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    // Call checks all that gRPC needs of the headers.
    nghttp2_option_set_no_http_messaging(options, 1);
    nghttp2_session* session = nullptr;
    const int result = nghttp2_session_client_new2(&session, callbacks, self, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    self->CheckSession(result);
    return session;
  }
};

Connection::Connection(EventLoop& loop, const Address& address, Window window)
    : Channel(loop, address),
      scheme_(address.certificate != nullptr ? "https" : "http"),
      token_(address.token),
      session_(nullptr, nghttp2_session_del) {
  session_.reset(Callbacks::NewSession(this));
  const std::int32_t bytes =
      window == kLargeWindow ? kLargeWindowBytes : NGHTTP2_INITIAL_WINDOW_SIZE;
  const nghttp2_settings_entry setting{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE,
                                       static_cast<std::uint32_t>(bytes)};
  CheckSession(nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, &setting, 1));
  CheckSession(nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, bytes));
  ScheduleWrite();
}

std::int32_t Connection::Start(Call& call) {
  const nghttp2_nv headers[] = {Header(":method", "POST"),
                                Header(":scheme", scheme_),
                                Header(":path", call.method()),
                                Header(":authority", "localhost"),
                                Header("content-type", "application/grpc"),
                                Header("te", "trailers"),
                                Header("token", token_)};
  const nghttp2_data_provider body{.source = {.ptr = &call},
                                   .read_callback = Callbacks::ProvideData};
  const std::size_t count = std::size(headers) - (token_.empty() ? 1 : 0);
  const std::int32_t stream =
      nghttp2_submit_request(session_.get(), nullptr, headers, count, &body, &call);
  CheckSession(stream);
  ScheduleWrite();
  return stream;
}

void Connection::Resume(std::int32_t stream) {
  const int result = nghttp2_session_resume_data(session_.get(), stream);
  // That error means that the stream had not paused.
  if (result != NGHTTP2_ERR_INVALID_ARGUMENT) CheckSession(result);
  ScheduleWrite();
}

void Connection::FillOutput() {
  while (output_.size() < kMaxWriteBytes) {
    const std::uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session_.get(), &bytes);
    CheckSession(size);
    if (size == 0) break;
    output_ += View(bytes, size);
  }
}

bool Connection::HoldsOutput() const { return nghttp2_session_want_write(session_.get()) != 0; }

void Connection::Receive(std::string_view bytes) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  CheckSession(nghttp2_session_mem_recv(session_.get(), data, bytes.size()));
}

void Connection::CheckSession(std::int64_t result) const {
  if (failure_) std::rethrow_exception(failure_);
  if (result < 0) Fail("HTTP/2: {}", nghttp2_strerror(static_cast<int>(result)));
}

}  // namespace watchkv::bench
