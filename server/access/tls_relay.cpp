#include "server/access/tls_relay.h"

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>

#include "core/base/cores.h"
#include "core/base/error.h"
#include "server/log.h"

namespace oned {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;

constexpr std::chrono::seconds kHandshakePatience{10};

/// Where a connection's state has the name of its protocol.
int protocol_slot() {
  static const int slot = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

int choose_protocol(SSL* state, const unsigned char** chosen, unsigned char* length,
                    const unsigned char* offered, unsigned size, void*) {
  const std::string_view name = static_cast<const char*>(SSL_get_ex_data(state, protocol_slot()));
  const std::string ours = concat(static_cast<char>(name.size()), name);
  // The choice points into the first list, which must outlast this call.
  const int outcome =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), length, offered, size,
                            reinterpret_cast<const unsigned char*>(ours.data()), ours.size());
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

struct TlsRelay::Shared {
  asio::ssl::context context{asio::ssl::context::tls_server};
  std::mutex admitting;
  bool is_open = true;
  asio::thread_pool threads{static_cast<size_t>(std::clamp(available_cores() / 4, 1, 8))};
};

/// One connection. All its work happens on its socket's strand.
class TlsRelay::Link : public std::enable_shared_from_this<Link> {
 public:
  Link(Shared& shared, Descriptor connection, const char* protocol, OnPlain on_plain)
      : shared_(shared),
        on_plain_(std::move(on_plain)),
        secure_(Socket(asio::make_strand(shared.threads), {AF_INET, 0}, connection.get()),
                shared.context),
        plain_(secure_.get_executor()),
        patience_(secure_.get_executor(), kHandshakePatience) {
    connection.release();
    SSL_set_ex_data(secure_.native_handle(), protocol_slot(), const_cast<char*>(protocol));
  }

  void start() {
    asio::post(secure_.get_executor(), [self = shared_from_this()] {
      self->patience_.async_wait([self](error_code error) {
        if (!error) self->close();
      });
      self->secure_.async_handshake(asio::ssl::stream_base::server,
                                    [self](error_code error) { self->on_handshake(error); });
    });
  }

 private:
  using Bytes = std::array<char, 64 << 10>;

  void on_handshake(error_code error) {
    patience_.cancel();
    try {
      require(!error, error.message());
      int ends[2];
      if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        fail_with_errno("cannot relay it");
      Descriptor theirs(ends[1]);
      plain_.assign({AF_UNIX, 0}, ends[0]);
      const std::lock_guard lock(shared_.admitting);
      if (!shared_.is_open) return;
      on_plain_(std::move(theirs));
    } catch (const std::exception& failure) {
      return log(Severity::kDetail, "dropped a TLS connection: ", failure.what());
    }
    pump(secure_, plain_, inward_);
    pump(plain_, secure_, outward_);
  }

  template <class From, class To>
  void pump(From& from, To& to, Bytes& bytes) {
    from.async_read_some(
        asio::buffer(bytes), [&, self = shared_from_this()](error_code error, size_t count) {
          if (error) return self->close();
          asio::async_write(to, asio::buffer(bytes, count), [&, self](error_code failure, size_t) {
            failure ? self->close() : self->pump(from, to, bytes);
          });
        });
  }

  void close() {
    error_code closed_already;
    std::ignore = secure_.next_layer().close(closed_already);
    std::ignore = plain_.close(closed_already);
  }

  Shared& shared_;
  const OnPlain on_plain_;
  asio::ssl::stream<Socket> secure_;
  Socket plain_;
  asio::steady_timer patience_;
  Bytes inward_, outward_;
};

TlsRelay::TlsRelay(const TlsFiles& files) : shared_(std::make_unique<Shared>()) {
  asio::ssl::context& context = shared_->context;
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_alpn_select_cb(context.native_handle(), choose_protocol, nullptr);
  // By default, OpenSSL waits for a passphrase on the terminal or standard input.
  SSL_CTX_set_default_passwd_cb(context.native_handle(), [](char*, int, int, void*) { return -1; });
  error_code error;
  require(!context.use_certificate_chain_file(files.certificate, error),
          "cannot use the certificate ", files.certificate.string(),
          "; `oned --init HOST` makes one");
  require(!context.use_private_key_file(files.key, asio::ssl::context::pem, error) &&
              SSL_CTX_check_private_key(context.native_handle()) == 1,
          "cannot use ", files.key.string(), " as the key of ", files.certificate.string(),
          "; it must be in PEM, without a passphrase");
}

TlsRelay::~TlsRelay() = default;

void TlsRelay::serve(Descriptor connection, const char* protocol, OnPlain on_plain) {
  std::make_shared<Link>(*shared_, std::move(connection), protocol, std::move(on_plain))->start();
}

void TlsRelay::stop_admitting() {
  const std::lock_guard lock(shared_->admitting);
  shared_->is_open = false;
}

}  // namespace oned
