#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/file.h"
#include "core/options/address.h"

namespace oned {

/// systemd, or whatever else has started the daemon by the rules of sd_listen_fds(3) and
/// sd_notify(3). Without one, there are no sockets and no notice is sent.
class ServiceManager {
 public:
  /// One that listens already.
  struct Socket {
    Descriptor descriptor;
    Address address;
  };

  /// Takes the manager's variables out of the environment, which workers inherit. So it comes
  /// before any thread.
  ServiceManager();

  /// Hands over the socket that listens on `address`. None if the manager gave no such.
  Descriptor take_socket(const Address& address);
  /// Those of the sockets that are still to be taken.
  std::vector<Address> addresses() const;

  /// Sends a state such as "READY=1". Thread-safe.
  void notify(std::string_view state) const;

 private:
  std::vector<Socket> sockets_;
  std::string notice_socket_;
};

}  // namespace oned
