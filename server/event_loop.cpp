#include "server/event_loop.h"

#include <grp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

#include "core/base/error.h"
#include "server/log.h"

namespace oned {
namespace {

namespace asio = boost::asio;
namespace fs = std::filesystem;
using boost::system::error_code;
using Stream = asio::generic::stream_protocol;

asio::ip::tcp::endpoint endpoint_of(const Address& address, const asio::any_io_executor& executor) {
  if (address.host == "localhost") return {asio::ip::address_v4::loopback(), address.port};
  return *asio::ip::tcp::resolver(executor)
              .resolve(address.host, std::to_string(address.port), asio::ip::resolver_base::passive)
              .begin();
}

void open_to_group(const fs::path& socket, const std::string& name) {
  const group* found = getgrnam(name.c_str());
  if (found == nullptr) fail_as(ErrorKind::kUsage, "there is no group '", name, "'");
  if (chown(socket.c_str(), -1, found->gr_gid) != 0)
    fail_with_errno("cannot give the socket to " + name);
  permissions(socket, fs::perms::group_read | fs::perms::group_write, fs::perm_options::add);
}

/// A listening socket. A Unix one that it binds is for its owner and one group, and its file goes
/// away with it.
class Listener {
 public:
  Listener(asio::io_context& io, Address address, const std::string& group,
           EventLoop::OnConnection on_connection)
      : address_(std::move(address)),
        on_connection_(std::move(on_connection)),
        acceptor_(io),
        pause_(io) {
    try {
      address_.is_unix() ? bind_unix() : bind_tcp();
      if (address_.is_unix() && !group.empty()) open_to_group(address_.socket, group);
      acceptor_.listen();
    } catch (const boost::system::system_error& error) {
      fail("cannot listen on ", address_.text(), ": ", error.code().message());
    }
  }
  Listener(asio::io_context& io, Descriptor socket, Address address,
           EventLoop::OnConnection on_connection)
      : address_(std::move(address)),
        on_connection_(std::move(on_connection)),
        // Asio needs the protocol only to open a socket.
        acceptor_(io, Stream(AF_UNSPEC, 0), socket.release()),
        pause_(io) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    if (owns_file_) unlink(address_.socket.c_str());
  }

  const Address& address() const { return address_; }

  void accept() {
    acceptor_.async_accept([this](error_code error, Stream::socket socket) {
      if (error) {  // Such as too many open files, which takes time to pass.
        log(Severity::kWarning, "cannot accept on ", address_.text(), ": ", error.message());
        pause_.expires_after(std::chrono::seconds(1));
        return pause_.async_wait([this](error_code) { accept(); });
      }
      try {
        socket.native_non_blocking(true);
        if (!address_.is_unix()) {
          socket.set_option(asio::ip::tcp::no_delay(true));
          // Else the connection of a machine that has vanished would count for ever.
          socket.set_option(asio::socket_base::keep_alive(true));
        }
        on_connection_(Descriptor(socket.release()));
      } catch (const std::exception& failure) {
        log(Severity::kWarning, "dropped a connection: ", failure.what());
      }
      accept();
    });
  }

 private:
  void bind_unix() {
    const SocketName name(address_.socket);
    const Stream::endpoint endpoint = asio::local::stream_protocol::endpoint(name.text());
    if (is_socket(address_.socket)) {
      Stream::socket probe(acceptor_.get_executor());
      error_code error;
      const bool is_stale = probe.connect(endpoint, error) == asio::error::connection_refused;
      if (is_stale) remove(address_.socket);
    }
    acceptor_.open(endpoint.protocol());
    acceptor_.bind(endpoint);
    owns_file_ = true;
    // Nobody can connect yet, since it does not listen.
    permissions(address_.socket, fs::perms::owner_read | fs::perms::owner_write);
  }

  void bind_tcp() {
    asio::ip::tcp::acceptor tcp(acceptor_.get_executor(),
                                endpoint_of(address_, acceptor_.get_executor()));
    const asio::ip::tcp::endpoint bound = tcp.local_endpoint();
    address_.port = bound.port();
    acceptor_.assign(bound.protocol(), tcp.release());
  }

  Address address_;
  const EventLoop::OnConnection on_connection_;
  asio::basic_socket_acceptor<Stream> acceptor_;
  asio::steady_timer pause_;
  bool owns_file_ = false;
};

}  // namespace

void require_protected(const Address& address) {
  if (address.is_local() || address.is_tls) return;
  fail_as(ErrorKind::kUsage, "refusing to listen on ", address.text(),
          ": beyond loopback it takes TLS and tokens. Write tls:", address.text(),
          ", once `oned --init HOST` has made a certificate");
}

class EventLoop::State {
 public:
  Address listen(const Address& address, const std::string& group, OnConnection on_connection) {
    return listeners_.emplace_back(io_, address, group, std::move(on_connection)).address();
  }

  void adopt(Descriptor socket, const Address& address, OnConnection on_connection) {
    listeners_.emplace_back(io_, std::move(socket), address, std::move(on_connection));
  }

  void start_accepting() {
    asio::post(io_, [this] {
      for (Listener& listener : listeners_) listener.accept();
    });
  }

  void run(Handlers handlers) {
    handlers_ = std::move(handlers);
    await_signal();
    for (auto left = handlers_.time_left(); left.count() > 0; left = handlers_.time_left()) {
      io_.run_one_for(std::chrono::ceil<std::chrono::milliseconds>(left));
    }
    listeners_.clear();
  }

  void wake() {
    asio::post(io_, [] {});
  }

 private:
  void await_signal() {
    signals_.async_wait([this](error_code /*error*/, int signal) {
      handlers_.on_signal(signal);
      await_signal();
    });
  }

  Handlers handlers_;
  asio::io_context io_;
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  std::list<Listener> listeners_;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() = default;

Address EventLoop::listen(const Address& address, const std::string& group,
                          OnConnection on_connection) {
  return state_->listen(address, group, std::move(on_connection));
}

void EventLoop::adopt(Descriptor socket, const Address& address, OnConnection on_connection) {
  state_->adopt(std::move(socket), address, std::move(on_connection));
}

void EventLoop::start_accepting() { state_->start_accepting(); }

void EventLoop::run(Handlers handlers) { state_->run(std::move(handlers)); }

void EventLoop::wake() { state_->wake(); }

}  // namespace oned
