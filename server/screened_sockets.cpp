// gRPC has no hook between a socket and its parser, and a relay would cost each call two more
// wake-ups. So the program defines recvmsg, with which gRPC reads, in front of the C library's.

#include "server/screened_sockets.h"

#include <dlfcn.h>
#include <sys/socket.h>

#include <cerrno>
#include <mutex>

#include "core/base/error.h"
#include "server/log.h"
#include "server/message_screen.h"
#include "server/socket_id.h"

namespace oned {
namespace {

struct ScreenedSocket {
  ScreenedSocket(int socket, size_t max_bytes) : id(socket), screen(max_bytes) {}

  SocketId id;
  MessageScreen screen;
};

struct ScreenedSockets {
  std::mutex mutex;
  std::unordered_map<int, std::shared_ptr<ScreenedSocket>> by_number;
};

/// Never destroyed, since gRPC's threads outlast main.
ScreenedSockets& sockets() {
  static auto* const all = new ScreenedSockets;
  return *all;
}

std::shared_ptr<ScreenedSocket> find_screened(int socket) {
  std::unique_lock lock(sockets().mutex);
  const auto found = sockets().by_number.find(socket);
  if (found == sockets().by_number.end()) return nullptr;
  std::shared_ptr screened = found->second;
  lock.unlock();
  return screened->id.is_open() ? std::move(screened) : nullptr;
}

/// False if the connection must end.
bool screen_read(int socket, const msghdr& message, size_t count) {
  const std::shared_ptr screened = find_screened(socket);
  if (!screened) return true;
  try {
    for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen)) {
      const size_t filled = std::min(part.iov_len, count);
      screened->screen.pass({static_cast<uint8_t*>(part.iov_base), filled});
      count -= filled;
    }
    return true;
  } catch (const std::exception& error) {
    log(Severity::kWarning, "dropped a connection: ", error.what());
    return false;
  }
}

}  // namespace

void screen_messages(int socket, size_t max_bytes) {
  auto screened = std::make_shared<ScreenedSocket>(socket, max_bytes);
  const std::lock_guard lock(sockets().mutex);
  sockets().by_number[socket] = std::move(screened);
}

}  // namespace oned

extern "C" [[gnu::visibility("default")]] ssize_t recvmsg(int socket, msghdr* message, int flags) {
  static const auto next = reinterpret_cast<decltype(&recvmsg)>(dlsym(RTLD_NEXT, "recvmsg"));
  const ssize_t count = next(socket, message, flags);
  if (count <= 0 || flags != 0 || oned::screen_read(socket, *message, count)) return count;
  errno = EMSGSIZE;
  return -1;
}
