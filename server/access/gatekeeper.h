#pragma once

#include "core/options/address.h"
#include "server/access/audit_log.h"
#include "server/access/call_rates.h"
#include "server/access/tokens.h"
#include "server/http_routes.h"

namespace oned {

/// Says who calls, and whether they may, for gRPC and HTTP alike. Thread-safe.
class Gatekeeper {
 public:
  struct Settings {
    std::filesystem::path tokens_file;
    std::filesystem::path audit_file;
    /// Whether callers on loopback TCP need a token, or else act as the daemon's owner.
    bool requires_tokens = false;
    /// Of the other users who can reach a Unix socket.
    Role local_role = Role::kCompile;
    int64_t calls_per_second = INT64_MAX;
  };

  explicit Gatekeeper(Settings settings)
      : tokens(settings.tokens_file),
        audit(settings.audit_file),
        rates(settings.calls_per_second),
        settings_(std::move(settings)) {}

  /// Who has made a connection to that address, before they show a token.
  Caller caller_at(int connection, const Address& address) const;

  /// `authorization` is the header's value. Refuses, and records that, unless they have the role.
  Caller admit(const Caller& connected, std::string_view authorization, Role needed,
               std::string_view action);
  /// The same, but it also counts the call, and turns away other sites' pages in a user's browser.
  Caller admit(const HttpRequest& request, Role needed);

  Tokens tokens;
  AuditLog audit;
  CallRates rates;

 private:
  const Settings settings_;
};

}  // namespace oned
