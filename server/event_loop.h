#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "core/base/file.h"
#include "core/options/address.h"

namespace oned {

/// Fails as bad usage unless the address is a Unix socket, is on loopback, or has TLS.
void require_protected(const Address& address);

/// The daemon's main thread: it accepts connections, takes signals and keeps time.
class EventLoop {
 public:
  /// The connection does not block. If it throws, the connection is dropped.
  using OnConnection = std::function<void(Descriptor connection)>;
  struct Handlers {
    /// For SIGTERM and SIGINT.
    std::function<void(int signal)> on_signal;
    /// How long the loop may sleep if nothing happens. It ends once this is not positive.
    std::function<std::chrono::duration<double>()> time_left;
  };

  /// From here on, signals wait for run().
  EventLoop();
  ~EventLoop();

  /// Returns the address with the port that the system chose for port 0. Clients can connect, but
  /// wait for start_accepting(). `group`, unless empty, may use a Unix socket too.
  Address listen(const Address& address, const std::string& group, OnConnection on_connection);
  /// The same for a socket that listens on `address` already. Its file is left as it is.
  void adopt(Descriptor socket, const Address& address, OnConnection on_connection);
  /// Thread-safe.
  void start_accepting();

  /// Stops listening before it returns.
  void run(Handlers handlers);

  /// Makes run() ask for the time left again. Thread-safe.
  void wake();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace oned
