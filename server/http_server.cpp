#include "server/http_server.h"

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "core/base/cores.h"
#include "core/options/spelling.h"
#include "server/compression.h"

namespace oned {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using namespace std::chrono_literals;
using Socket = asio::generic::stream_protocol::socket;

/// Between requests, and within one request or reply.
constexpr auto kIdleLimit = 10min, kStallLimit = 1min;
/// For a reply that is on its way when the server stops, and for a client to stop sending once it
/// has been refused.
constexpr auto kFarewellTime = 1s;
constexpr size_t kReadBytes = 64 << 10;
/// For a route that needs no role, which anyone may reach.
constexpr size_t kOpenBodyBytes = 4096;

}  // namespace

struct HttpServer::Shared {
  const Settings settings;
  std::mutex mutex;
  std::map<const Session*, std::weak_ptr<Session>> sessions;
  asio::thread_pool threads{static_cast<size_t>(std::clamp(available_cores() / 2, 2, 8))};
};

/// One connection. All its work happens on its socket's strand.
class HttpServer::Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Shared& shared, Descriptor connection, Caller caller)
      : shared_(shared),
        peer_(std::move(caller)),
        socket_(asio::make_strand(shared.threads), {AF_INET, 0}, connection.get()),
        patience_(socket_.get_executor()) {
    connection.release();
    buffer_.reserve(kReadBytes);
  }
  ~Session() {
    const std::lock_guard lock(shared_.mutex);
    shared_.sessions.erase(this);
  }

  void start() { post(&Session::read_header); }
  void stop() { post(&Session::on_stop); }

 private:
  /// One type for all handlers, so that Beast's templates are compiled once.
  using Handler = std::function<void(error_code, size_t)>;

  void post(void (Session::*step)()) {
    asio::post(socket_.get_executor(), [self = shared_from_this(), step] { (*self.*step)(); });
  }

  Handler then(void (Session::*step)(error_code), std::chrono::seconds patience) {
    allow(patience);
    return [self = shared_from_this(), step](error_code error, size_t) { (*self.*step)(error); };
  }

  void allow(std::chrono::seconds patience) {
    if (is_stopping_) return;
    patience_.expires_after(patience);
    patience_.async_wait([weak = weak_from_this()](error_code error) {
      if (const auto self = weak.lock(); self && !error) self->close();
    });
  }

  void close() {
    error_code closed_already;
    std::ignore = socket_.close(closed_already);
    if (cancel_) std::exchange(cancel_, {})();
  }

  void on_stop() {
    allow(kFarewellTime);
    is_stopping_ = true;
    if (!is_answering_) close();
  }

  void read_header() {
    if (is_stopping_) return close();
    request_ = {.caller = peer_};
    parser_.emplace().body_limit(std::numeric_limits<uint64_t>::max());
    http::async_read_header(socket_, buffer_, *parser_, then(&Session::on_header, kIdleLimit));
  }

  void on_header(error_code error) {
    if (error) return on_broken_request(error);
    const auto& message = parser_->get();
    request_.verb = message.method_string();
    request_.target = message.target();
    for (const auto& field : message)
      request_.headers.emplace(lower_case(field.name_string()), field.value());
    try {
      route_ = &find_route(shared_.settings.routes, request_);
      request_.caller = shared_.settings.identify(request_, route_->role);
      if (parser_->content_length().value_or(0) > body_limit()) throw too_large();
      parser_->body_limit(body_limit());
    } catch (const std::exception&) {
      return write(error_reply(Refusal::current()));
    }
    if (lower_case(request_.header("expect")) != "100-continue") return read_body({});
    static constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(socket_, asio::buffer(kContinue), then(&Session::read_body, kStallLimit));
  }

  size_t body_limit() const {
    return route_->role == Role::kNone ? kOpenBodyBytes : shared_.settings.max_body_bytes;
  }

  Refusal too_large() const {
    const boost::optional<uint64_t> size = parser_->content_length();
    const std::string limit =
        route_->role == Role::kNone
            ? concat("this route takes ", kOpenBodyBytes)
            : concat("the daemon's --request_megabytes is ", shared_.settings.max_body_bytes >> 20);
    return {Code::kExhausted,
            concat("the body has ", size ? concat(*size) : "too many", " bytes, and ", limit)};
  }

  void on_broken_request(error_code error) {
    const bool is_malformed =
        error.category() == make_error_code(http::error::bad_method).category() &&
        error != http::error::end_of_stream && error != http::error::partial_message;
    if (!is_malformed) return close();
    write(
        error_reply(error == http::error::body_limit
                        ? too_large()
                        : Refusal(Code::kInvalid, "the request is malformed: " + error.message())));
  }

  void read_body(error_code error) {
    if (error) return on_broken_request(error);
    if (!parser_->is_done()) {
      return http::async_read_some(socket_, buffer_, *parser_,
                                   then(&Session::read_body, kStallLimit));
    }
    patience_.cancel();
    is_answering_ = true;
    try {
      request_.body = std::move(parser_->get().body());
      const std::string coding = lower_case(request_.header("content-encoding"));
      if (route_->role == Role::kNone) {
        request_.body.clear();  // No such route reads it, and a stranger's is not worth expanding.
      } else if (coding == "gzip" || coding == "deflate") {
        request_.body = decompressed(request_.body, shared_.settings.max_body_bytes);
      } else if (!coding.empty() && coding != "identity") {
        refuse(Code::kUnimplemented, "the encodings are gzip and deflate, not ", coding);
      }
      cancel_ = route_->start(request_, responder());
      request_.body = {};
      if (cancel_) watch_for_hangup();
    } catch (const std::exception&) {
      write(error_reply(Refusal::current()));
    }
  }

  HttpRespond responder() {
    // It keeps the server's threads until it has been called.
    const auto work = std::make_shared<asio::any_io_executor>(
        asio::prefer(socket_.get_executor(), asio::execution::outstanding_work.tracked));
    return [held = std::make_shared<std::shared_ptr<Session>>(shared_from_this()),
            work](std::function<HttpReply()> make) {
      const asio::any_io_executor strand = std::move(*work);
      asio::post(strand, [self = std::move(*held), make = std::move(make)] {
        try {
          self->write(make());
        } catch (const std::exception&) {
          self->write(error_reply(Refusal::current()));
        }
      });
    };
  }

  void watch_for_hangup() {
    socket_.async_wait(Socket::wait_read, [self = shared_from_this()](error_code error) {
      if (error || !self->cancel_) return;
      char byte = 0;
      const ssize_t count = recv(self->socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
      if (count < 0 && errno == EAGAIN) return self->watch_for_hangup();
      if (count <= 0) self->close();
    });
  }

  void write(HttpReply reply) {
    error_code closed;
    if (std::exchange(cancel_, {})) std::ignore = socket_.cancel(closed);
    is_answering_ = true;
    message_ = {};
    message_.result(reply.status);
    message_.set(http::field::content_type, reply.content_type);
    for (const auto& [name, value] : reply.headers) message_.set(name, value);
    // Most clients list several by habit, and compressing tensors takes longer than sending them.
    const std::string coding = lower_case(request_.header("accept-encoding"));
    if ((coding == "gzip" || coding == "deflate") && !reply.body.empty()) {
      reply.body = compressed(reply.body, coding == "gzip");
      message_.set(http::field::content_encoding, coding);
    }
    message_.body() = std::move(reply.body);
    if (parser_->is_header_done()) message_.version(parser_->get().version());
    message_.keep_alive(parser_->is_done() && parser_->keep_alive() && !is_stopping_);
    message_.prepare_payload();
    if (request_.verb == "HEAD") message_.body().clear();  // Beast leaves that to us.
    serializer_.emplace(message_);
    write_more({});
  }

  void write_more(error_code error) {
    if (error) return close();
    if (!serializer_->is_done()) {
      return http::async_write_some(socket_, *serializer_, then(&Session::write_more, kStallLimit));
    }
    is_answering_ = false;
    message_.body() = std::string();
    if (message_.keep_alive()) return read_header();
    std::ignore = socket_.shutdown(Socket::shutdown_send, error);
    allow(kFarewellTime);
    discard_input();
  }

  /// Closing with unread input would reset the connection, and could lose the reply.
  void discard_input() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(kReadBytes),
                            Handler([self = shared_from_this()](error_code error, size_t) {
                              if (!error) self->discard_input();
                            }));
  }

  Shared& shared_;
  const Caller peer_;
  Socket socket_;
  asio::steady_timer patience_;
  /// Beast limits neither a chunk's header nor the trailer, but by the size of this.
  boost::beast::flat_buffer buffer_{kReadBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  HttpRequest request_;
  const HttpRoute* route_ = nullptr;
  HttpCancel cancel_;
  http::response<http::string_body> message_;
  std::optional<http::response_serializer<http::string_body>> serializer_;
  bool is_answering_ = false;
  bool is_stopping_ = false;
};

HttpServer::HttpServer(Settings settings) : shared_(new Shared{std::move(settings)}) {}

HttpServer::~HttpServer() {
  std::unique_lock lock(shared_->mutex);
  const auto sessions = shared_->sessions;
  lock.unlock();
  for (const auto& [address, weak] : sessions) {
    if (const std::shared_ptr session = weak.lock()) session->stop();
  }
  shared_->threads.join();
}

void HttpServer::serve(Descriptor connection, const Caller& caller) {
  const auto session = std::make_shared<Session>(*shared_, std::move(connection), caller);
  session->start();
  const std::lock_guard lock(shared_->mutex);
  shared_->sessions[session.get()] = session;
}

}  // namespace oned
