#include "server/service_manager.h"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdlib>

#include "core/base/environment_variable.h"
#include "core/base/error.h"
#include "server/log.h"

namespace oned {
namespace {

constexpr int kFirstSocket = 3;

std::string take_variable(const char* name) {
  std::string value = environment_variable(name);
  unsetenv(name);
  return value;
}

int socket_option(int socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  getsockopt(socket, SOL_SOCKET, name, &value, &size);
  return value;
}

Address address_of(int socket) {
  if (socket_option(socket, SO_TYPE) != SOCK_STREAM || socket_option(socket, SO_ACCEPTCONN) == 0) {
    fail_as(ErrorKind::kUsage, "descriptor ", socket, " of LISTEN_FDS is no listening stream ",
            "socket; a socket unit needs ListenStream= and Accept=no");
  }
  sockaddr_storage name{};
  socklen_t size = sizeof name;
  getsockname(socket, reinterpret_cast<sockaddr*>(&name), &size);
  const char* path = reinterpret_cast<const sockaddr_un&>(name).sun_path;
  // Every user can connect to one in the abstract namespace.
  if (name.ss_family == AF_UNIX && *path != '\0') return {.socket = path};
  char host[NI_MAXHOST], port[NI_MAXSERV];
  if (name.ss_family == AF_UNIX ||
      getnameinfo(reinterpret_cast<sockaddr*>(&name), size, host, sizeof host, port, sizeof port,
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    fail_as(ErrorKind::kUsage, "descriptor ", socket,
            " of LISTEN_FDS listens neither on a file nor on TCP");
  }
  return {.host = host, .port = static_cast<uint16_t>(std::stoi(port))};
}

bool is_same_place(const Address& bound, const Address& named) {
  if (bound.is_unix() && named.is_unix())
    return weakly_canonical(bound.socket) == weakly_canonical(named.socket);
  return bound.port == named.port &&
         bound.host == (named.host == "localhost" ? "127.0.0.1" : named.host);
}

}  // namespace

ServiceManager::ServiceManager() : notice_socket_(take_variable("NOTIFY_SOCKET")) {
  take_variable("LISTEN_FDNAMES");
  const std::string count_text = take_variable("LISTEN_FDS");
  if (take_variable("LISTEN_PID") != std::to_string(getpid())) return;
  int count = 0;
  std::from_chars(count_text.data(), count_text.data() + count_text.size(), count);
  for (int socket = kFirstSocket; socket - kFirstSocket < count; ++socket) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    sockets_.push_back({Descriptor(socket), address_of(socket)});
  }
}

Descriptor ServiceManager::take_socket(const Address& address) {
  const auto found = std::ranges::find_if(
      sockets_, [&](const Socket& socket) { return is_same_place(socket.address, address); });
  if (found == sockets_.end()) return Descriptor();
  Descriptor taken = std::move(found->descriptor);
  sockets_.erase(found);
  return taken;
}

std::vector<Address> ServiceManager::addresses() const {
  std::vector<Address> all;
  all.reserve(sockets_.size());
  for (const Socket& socket : sockets_) all.push_back(socket.address);
  return all;
}

void ServiceManager::notify(std::string_view state) const {
  if (notice_socket_.empty()) return;
  sockaddr_un name = {.sun_family = AF_UNIX};
  const size_t length = notice_socket_.copy(name.sun_path, sizeof name.sun_path);
  if (name.sun_path[0] == '@') name.sun_path[0] = '\0';
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (sendto(sender.get(), state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&name),
             offsetof(sockaddr_un, sun_path) + length) < 0) {
    log(Severity::kWarning, "cannot tell the service manager ", state, ": ",
        std::generic_category().message(errno));
  }
}

}  // namespace oned
