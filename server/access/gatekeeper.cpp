#include "server/access/gatekeeper.h"

#include <google/protobuf/stubs/strutil.h>

#include "core/base/error.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

/// A browser sends it as the password, with any name.
std::string secret_in(std::string_view authorization) {
  const size_t blank = authorization.find(' ');
  const std::string scheme = lower_case(authorization.substr(0, blank));
  std::string secret(authorization.substr(blank + 1)), pair;
  if (scheme == "bearer") return secret;
  if (scheme != "basic" || !google::protobuf::Base64Unescape(secret, &pair)) {
    refuse(Code::kUnauthenticated, "the authorization must be \"Bearer TOKEN\"");
  }
  return pair.substr(pair.find(':') + 1);
}

bool names_this_machine(const std::string& host) {
  try {
    return host.empty() ||
           Address::parse(host.ends_with(']') || host.find(':') == std::string::npos ? host + ":80"
                                                                                     : host)
               .is_local();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Caller Gatekeeper::caller_at(int connection, const Address& address) const {
  Caller caller = oned::caller_at(connection);
  if (address.is_unix()) {
    caller.is_exempt = caller.is_admin();
    if (!caller.is_admin()) caller.role = settings_.local_role;
  } else if (address.is_tls || settings_.requires_tokens) {
    caller.user.clear();
    caller.role = Role::kNone;
  }
  return caller;
}

Caller Gatekeeper::admit(const Caller& connected, std::string_view authorization, Role needed,
                         std::string_view action) {
  if (needed != Role::kNone && !connected.obstacle.empty())
    refuse(Code::kUnavailable, connected.obstacle);
  Caller caller = connected;
  try {
    if (needed != Role::kNone && !authorization.empty()) {
      const Caller bearer = tokens.bearer_of(secret_in(authorization));
      caller.user = bearer.user;
      caller.role = bearer.role;
    }
    require_role(caller, needed);
  } catch (const Refusal& refusal) {
    audit.record(caller, action, refusal.what(), refusal.code());
    throw;
  }
  return caller;
}

Caller Gatekeeper::admit(const HttpRequest& request, Role needed) {
  const std::string host(request.header("host"));
  const std::string_view origin = request.header("origin");
  if (!origin.empty() && !origin.ends_with("://" + host))
    refuse(Code::kDenied, "a page from ", origin, " may not call the daemon");
  // Such a page can also make its own name mean loopback.
  const bool needs_no_token =
      request.caller.role != Role::kNone && request.header("authorization").empty();
  if (needs_no_token && needed != Role::kNone && !names_this_machine(lower_case(host))) {
    refuse(Code::kDenied, "without a token, the host must be localhost or a loopback address");
  }
  const std::string_view target = request.target;
  Caller caller = admit(request.caller, request.header("authorization"), needed,
                        concat(request.verb, ' ', target.substr(0, target.find('?'))));
  if (needed != Role::kNone) rates.count(caller);
  return caller;
}

}  // namespace oned
