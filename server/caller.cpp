#include "server/caller.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <iomanip>

#include "core/base/error.h"
#include "server/refusal.h"

namespace oned {
namespace {

/// As /proc/net/tcp6 has an end. It shows IPv4 addresses after this prefix.
constexpr std::string_view kMappedPrefix = "0000000000000000FFFF0000";

std::string end_text(const sockaddr_in6& end) {
  std::ostringstream text;
  text << std::hex << std::uppercase << std::setfill('0');
  if (end.sin6_family == AF_INET) {
    text << kMappedPrefix << std::setw(8)
         << reinterpret_cast<const sockaddr_in&>(end).sin_addr.s_addr;
  } else {
    for (const uint32_t word : end.sin6_addr.s6_addr32) text << std::setw(8) << word;
  }
  text << ':' << std::setw(4) << ntohs(end.sin6_port);
  return text.str();
}

std::optional<uid_t> owner_of_socket(const std::string& ends) {
  for (const auto& [table, prefix] :
       {std::pair("/proc/net/tcp", kMappedPrefix), {"/proc/net/tcp6", ""}}) {
    std::ifstream lines(table);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream fields(line);
      std::string skipped, local, remote, state;
      uid_t uid = 0;
      fields >> skipped >> local >> remote >> state >> skipped >> skipped >> skipped >> uid;
      // A socket that is closing shows as root's.
      const bool is_established = fields && state == "01";
      if (is_established && concat(prefix, local, ' ', prefix, remote) == ends) return uid;
    }
  }
  return std::nullopt;
}

}  // namespace

Caller owner_of_daemon() { return {std::to_string(geteuid()), Role::kAdmin}; }

Caller caller_at(int connection) {
  sockaddr_in6 ours{}, theirs{};
  socklen_t our_size = sizeof ours, their_size = sizeof theirs;
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  if (getsockname(connection, reinterpret_cast<sockaddr*>(&ours), &our_size) != 0 ||
      getpeername(connection, reinterpret_cast<sockaddr*>(&theirs), &their_size) != 0 ||
      getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
    fail_with_errno("cannot identify its user");
  }
  if (ours.sin6_family != AF_UNIX) {
    Caller caller = owner_of_daemon();
    caller.peer.user = std::async(std::launch::deferred, owner_of_socket,
                                  concat(end_text(theirs), ' ', end_text(ours)));
    char host[NI_MAXHOST] = {};
    getnameinfo(reinterpret_cast<sockaddr*>(&theirs), their_size, host, sizeof host, nullptr, 0,
                NI_NUMERICHOST);
    caller.origin = host;
    return caller;
  }
  const bool is_admin = peer.uid == 0 || peer.uid == geteuid();
  return {std::to_string(peer.uid),
          is_admin ? Role::kAdmin : Role::kCompile,
          {std::async(std::launch::deferred, [peer] { return std::optional(peer.uid); }), peer.pid},
          concat("pid ", peer.pid)};
}

std::string_view role_name(Role role) {
  constexpr std::string_view kNames[] = {"none", "infer", "compile", "admin"};
  return kNames[static_cast<int>(role)];
}

void require_role(const Caller& caller, Role needed) {
  if (caller.role >= needed) return;
  if (caller.role == Role::kNone)
    refuse(Code::kUnauthenticated, "the daemon asks for a token; `onecc login` stores one");
  refuse(Code::kDenied, "that takes the role ", role_name(needed), ", and yours is ",
         role_name(caller.role));
}

}  // namespace oned
