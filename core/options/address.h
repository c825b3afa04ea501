#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "core/base/file.h"

namespace oned {

/// Where a daemon listens: a Unix socket, or a TCP host and port.
struct Address {
  /// Absolute. Empty for TCP.
  std::filesystem::path socket;
  /// An IPv6 address has no brackets here.
  std::string host;
  uint16_t port = 0;
  bool is_tls = false;

  /// Reads `unix:PATH`, `HOST:PORT` or `tls:HOST:PORT`. Fails as bad usage.
  static Address parse(const std::string& text);

  bool is_unix() const { return !socket.empty(); }
  /// Whether what is sent to it stays on this machine.
  bool is_local() const;
  std::string text() const;
  std::string host_and_port() const;
};

/// Where this user's own daemon keeps its state: $ONED_STATE_DIR, or `oned` in the XDG state home.
std::filesystem::path default_state_dir();

/// `oned` in the XDG configuration home.
std::filesystem::path configuration_dir();

/// Where a daemon listens unless it is told otherwise.
Address default_address(const std::filesystem::path& state_dir);

/// The system's daemon, if it listens and this user may connect, unless $ONED_STATE_DIR is set.
std::optional<Address> system_address();

/// Creates the folder if it is missing, for its owner alone.
void create_private_folder(const std::filesystem::path& path);

/// A name of a Unix socket that fits a socket address, which holds only 107 bytes. It is valid
/// while this object lives.
class SocketName {
 public:
  explicit SocketName(const std::filesystem::path& socket);
  const std::string& text() const { return text_; }

 private:
  Descriptor folder_;
  std::string text_;
};

/// The file of the running program.
std::filesystem::path program_path();

}  // namespace oned
