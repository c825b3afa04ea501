#include "server/message_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace oned {

bool MessageSocket::send(const google::protobuf::MessageLite& message) {
  const auto size = static_cast<uint32_t>(message.ByteSizeLong());
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  message.AppendToString(&frame);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return false;
    rest.remove_prefix(sent);
  }
  return true;
}

bool MessageSocket::receive(google::protobuf::MessageLite& message) {
  uint32_t size = 0;
  if (!receive_bytes(&size, sizeof size) || size > INT32_MAX) return false;
  std::string body(size, '\0');
  return receive_bytes(body.data(), size) && message.ParseFromString(body);
}

bool MessageSocket::is_readable(std::chrono::milliseconds patience) const {
  pollfd request = {.fd = socket_.get(), .events = POLLIN};
  return poll(&request, 1, static_cast<int>(patience.count())) > 0;
}

bool MessageSocket::has_hung_up() const {
  pollfd request = {.fd = socket_.get(), .events = POLLRDHUP};
  return poll(&request, 1, 0) > 0;
}

void MessageSocket::wait_for_hangup() const {
  pollfd request = {.fd = socket_.get(), .events = POLLRDHUP};
  while (poll(&request, 1, -1) < 0 && errno == EINTR) {
  }
}

bool MessageSocket::receive_bytes(void* target, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = recv(socket_.get(), static_cast<char*>(target) + done, size - done, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace oned
