#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "core/base/file.h"
#include "core/options/address.h"
#include "server/caller.h"

namespace oned {

/// Fails as bad usage unless the address is a Unix socket or on loopback. Anyone who reaches the
/// daemon over TCP acts as its owner.
void require_local(const Address& address);

/// The daemon's main thread: it accepts connections, takes signals and keeps time.
class EventLoop {
 public:
  struct Handlers {
    std::function<void(Descriptor connection, Caller caller)> on_connection;
    /// For SIGTERM and SIGINT.
    std::function<void(int signal)> on_signal;
    /// How long the loop may sleep if nothing happens. It ends once this is not positive.
    std::function<std::chrono::duration<double>()> time_left;
  };

  /// From here on, signals wait for run().
  EventLoop();
  ~EventLoop();

  /// Returns the address with the port that the system chose for port 0.
  Address listen(const Address& address);

  /// Stops listening before it returns.
  void run(Handlers handlers);

  /// Makes run() ask for the time left again. Thread-safe.
  void wake();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace oned
