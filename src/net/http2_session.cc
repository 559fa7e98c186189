#include "net/http2_session.h"

#include <array>

#include "base/check.h"
#include "net/grpc_call.h"
#include "net/http2_exchange.h"
#include "net/limits.h"

namespace watchkv::net {
namespace {

std::string_view AsText(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

bool EndsStream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

bool OpensStream(const nghttp2_frame& frame) {
  return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
}

void SubmitGoAway(nghttp2_session* session, std::string_view why) {
  nghttp2_submit_goaway(session, NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(session), NGHTTP2_NO_ERROR,
                        reinterpret_cast<const std::uint8_t*>(why.data()), why.size());
}

nghttp2_option* MakeOptions() {
  nghttp2_option* options = nullptr;
  WATCHKV_CHECK(nghttp2_option_new(&options) == 0);
  // A paused call must be able to withhold its window.
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  // An honest client may cancel all its calls at once, and ping once for each reply.
  nghttp2_option_set_stream_reset_rate_limit(options, 2 * kMaxStreamsPerConnection,
                                             kMaxStreamsPerConnection);
  nghttp2_option_set_max_outbound_ack(options, kMaxSocketReadBytes);
  return options;
}

}  // namespace

struct Http2Session::Callbacks {
  static Http2Session& Self(void* user) { return *static_cast<Http2Session*>(user); }

  static int BeginHeaders(nghttp2_session*, const nghttp2_frame* frame, void* user) {
    if (!OpensStream(*frame)) return 0;
    Self(user).headers_.Clear();
    Self(user).header_sweeps_ = 0;
    return 0;
  }

  static int Header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                    std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                    std::uint8_t, void* user) {
    if (!OpensStream(*frame)) return 0;
    Self(user).headers_.Add(AsText(name, name_size), AsText(value, value_size),
                            Self(user).service().has_grpc());
    return 0;
  }

  static int Data(nghttp2_session* session, std::uint8_t, std::int32_t id, const std::uint8_t* data,
                  std::size_t size, void* user) {
    // One paused call must not hold up the others.
    nghttp2_session_consume_connection(session, size);
    if (Http2Stream* stream = Self(user).Find(id)) stream->OnData(AsText(data, size));
    return 0;
  }

  static int FrameReceived(nghttp2_session*, const nghttp2_frame* frame, void* user) {
    Self(user).header_sweeps_.reset();
    if (OpensStream(*frame)) Self(user).OpenStream(frame->hd.stream_id);
    if (!EndsStream(*frame)) return 0;
    if (Http2Stream* stream = Self(user).Find(frame->hd.stream_id)) stream->OnRequestEnd();
    return 0;
  }

  static int FrameInvalid(nghttp2_session*, const nghttp2_frame*, int, void* user) {
    Self(user).header_sweeps_.reset();
    Self(user).headers_.Shrink();
    return 0;
  }

  static ssize_t PlanData(nghttp2_session*, std::int32_t, std::uint8_t*, std::size_t room,
                          std::uint32_t* flags, nghttp2_data_source* source, void*) {
    return static_cast<Http2Stream*>(source->ptr)->PlanOutput(room, *flags);
  }

  static int SendData(nghttp2_session*, nghttp2_frame* frame, const std::uint8_t* frame_header,
                      std::size_t size, nghttp2_data_source* source, void* user) {
    constexpr std::size_t kFrameHeaderBytes = 9;
    Http2Session& self = Self(user);
    self.out_->append(AsText(frame_header, kFrameHeaderBytes));
    if (static_cast<Http2Stream*>(source->ptr)->MoveOutput(*self.out_, size)) {
      self.writable_again_.push_back(frame->hd.stream_id);
    }
    return self.out_->size() < kSocketWriteBytes ? 0 : NGHTTP2_ERR_PAUSE;
  }

  static int FrameSent(nghttp2_session* session, const nghttp2_frame* frame, void*) {
    const std::int32_t id = frame->hd.stream_id;
    // Otherwise the stream would stay half open for as long as the client likes.
    if (EndsStream(*frame) && nghttp2_session_get_stream_remote_close(session, id) == 0) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    }
    return 0;
  }

  static int StreamClosed(nghttp2_session*, std::int32_t id, std::uint32_t, void* user) {
    if (Self(user).newest_.first == id) Self(user).newest_ = {};
    if (auto closed = Self(user).streams_.extract(id)) closed.mapped()->Detach();
    return 0;
  }

  static nghttp2_session_callbacks* MakeEmpty() {
    nghttp2_session_callbacks* table = nullptr;
    WATCHKV_CHECK(nghttp2_session_callbacks_new(&table) == 0);
    return table;
  }

  static nghttp2_session_callbacks* Make() {
    nghttp2_session_callbacks* table = MakeEmpty();
    nghttp2_session_callbacks_set_on_begin_headers_callback(table, BeginHeaders);
    nghttp2_session_callbacks_set_on_header_callback(table, Header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, Data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table, FrameReceived);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(table, FrameInvalid);
    nghttp2_session_callbacks_set_send_data_callback(table, SendData);
    nghttp2_session_callbacks_set_on_frame_send_callback(table, FrameSent);
    nghttp2_session_callbacks_set_on_stream_close_callback(table, StreamClosed);
    return table;
  }
};

Http2Session::Http2Session(EventLoop& loop, const Service& service, Account& account,
                           Task want_write)
    : Session(loop, service, account, std::move(want_write)) {
  static const nghttp2_session_callbacks* const callbacks = Callbacks::Make();
  static const nghttp2_option* const options = MakeOptions();
  WATCHKV_CHECK(nghttp2_session_server_new2(&session_, callbacks, this, options) == 0);
  const std::array<nghttp2_settings_entry, 3> settings{{
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, service.max_streams},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindowBytes},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMaxHeaderBytes},
  }};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kConnectionWindowBytes);
}

Http2Session::~Http2Session() {
  for (auto& [id, stream] : streams_) stream->Detach();
  for (const auto& stream : ending_) stream->Detach();
  nghttp2_session_del(session_);
}

bool Http2Session::EndSomeCalls() {
  constexpr std::size_t kCallsPerTurn = 256;
  if (streams_.size() > kCallsPerTurn) {
    newest_ = {};
    for (auto& [id, stream] : std::exchange(streams_, {})) {
      stream->OnDisconnect();
      ending_.push_back(std::move(stream));
    }
  }
  for (std::size_t left = kCallsPerTurn; left > 0 && !ending_.empty(); --left) {
    ending_.back()->Detach();
    ending_.pop_back();
  }
  return ending_.empty();
}

bool Http2Session::Receive(std::string_view bytes) {
  WantWrite();
  return reset_filter_.Pass(bytes, [this](std::string_view piece) {
    const auto* data = reinterpret_cast<const std::uint8_t*>(piece.data());
    return nghttp2_session_mem_recv(session_, data, piece.size()) >= 0;
  });
}

bool Http2Session::TakeOutput(std::string& out) {
  out_ = &out;
  while (out.size() < kSocketWriteBytes) {
    const std::uint8_t* data = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session_, &data);
    if (size < 0) return false;
    if (size == 0) break;
    out.append(AsText(data, size));
  }
  // Handlers run only now, outside nghttp2's callbacks.
  for (const std::int32_t id : std::exchange(writable_again_, {})) {
    if (Http2Stream* stream = Find(id)) stream->OnWritable();
  }
  return true;
}

std::size_t Http2Session::overhead_bytes() const {
  constexpr std::size_t kQueuedFrameBytes = 256;
  return nghttp2_session_get_outbound_queue_size(session_) * kQueuedFrameBytes +
         (header_sweeps_ ? 2 * kMaxHeaderBytes : 0);
}

void Http2Session::Sweep() {
  // Nothing else may come between the frames of a header block.
  if (header_sweeps_ && ++*header_sweeps_ > kSweepsOfPatience) Dismiss(Impatience());
  for (auto& [id, stream] : streams_) stream->Sweep();
}

void Http2Session::Dismiss(const absl::Status& why) {
  SubmitGoAway(session_, {why.message().data(), why.message().size()});
  dismissed_ = true;
  WantWrite();
}

std::string Http2Session::Farewell(std::string_view why) {
  static const nghttp2_session_callbacks* const none = Callbacks::MakeEmpty();
  nghttp2_session* session = nullptr;
  WATCHKV_CHECK(nghttp2_session_server_new(&session, none, nullptr) == 0);
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
  SubmitGoAway(session, why);
  std::string out;
  const std::uint8_t* data = nullptr;
  for (ssize_t size = 0; (size = nghttp2_session_mem_send(session, &data)) > 0;) {
    out.append(AsText(data, size));
  }
  nghttp2_session_del(session);
  return out;
}

void Http2Session::Drain() {
  SubmitGoAway(session_, {});
  for (auto& [id, stream] : streams_) stream->OnDrain();
  WantWrite();
}

bool Http2Session::done() const {
  return dismissed_ ||
         (nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0);
}

nghttp2_data_provider Http2Session::BodyOf(Http2Stream& stream) {
  return {.source = {.ptr = &stream}, .read_callback = Callbacks::PlanData};
}

void Http2Session::OpenStream(std::int32_t stream_id) {
  std::shared_ptr<Http2Stream>& stream = streams_[stream_id];
  // A method's path with the wrong content type is told so in gRPC's terms.
  if (headers_.is_grpc() || (service().has_grpc() && service().grpc->Has(headers_.path()))) {
    stream = std::make_shared<GrpcCall>(*this, stream_id);
  } else {
    stream = std::make_shared<Http2Exchange>(*this, stream_id);
  }
  newest_ = {stream_id, stream.get()};
  stream->OnHeaders(headers_);
  headers_.Shrink();
}

Http2Stream* Http2Session::Find(std::int32_t stream_id) {
  if (stream_id == newest_.first) return newest_.second;
  const auto found = streams_.find(stream_id);
  return found == streams_.end() ? nullptr : found->second.get();
}

}  // namespace watchkv::net
