#pragma once

#include <sys/stat.h>

namespace oned {

/// Recognizes a socket that a library owns, and closes without a word. Its number may then pass to
/// another file.
class SocketId {
 public:
  explicit SocketId(int socket) : socket_(socket), inode_(inode_of(socket)) {}

  bool is_open() const { return inode_of(socket_) == inode_; }

 private:
  static ino_t inode_of(int socket) {
    struct stat status{};
    return fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
  }

  int socket_;
  ino_t inode_;
};

}  // namespace oned
