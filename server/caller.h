#pragma once

#include <sys/types.h>

#include <future>
#include <optional>
#include <string>

namespace oned {

/// Each may do all that the one before it may.
enum class Role { kNone, kInfer, kCompile, kAdmin };

/// The process at the other end of a connection within this machine.
struct Peer {
  /// None if it is elsewhere, or has gone.
  std::optional<uid_t> uid() const { return user.valid() ? user.get() : std::nullopt; }

  /// Looked up when it is first needed, since that takes long for TCP.
  std::shared_future<std::optional<uid_t>> user;
  /// 0 if it is not known.
  pid_t pid = 0;
};

/// Who makes a call, and so owns the blobs, jobs and models that come of it.
struct Caller {
  /// A local user goes by their uid.
  std::string user;
  Role role = Role::kNone;
  Peer peer;
  /// For the audit log.
  std::string origin;
  /// From the limits on connections and calls, as root and the daemon's user are on a Unix socket.
  bool is_exempt = false;
  /// Why their connection serves only for health checks, or empty.
  std::string obstacle;

  bool is_admin() const { return role == Role::kAdmin; }
};

/// The daemon's own user.
Caller owner_of_daemon();

/// Who has connected to this accepted socket. On TCP that is taken to be the daemon's own user.
Caller caller_at(int connection);

std::string_view role_name(Role role);
/// Refuses a caller who has a lesser one.
void require_role(const Caller& caller, Role needed);

}  // namespace oned
