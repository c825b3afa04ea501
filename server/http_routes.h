#pragma once

#include <functional>
#include <map>
#include <vector>

#include "server/caller.h"
#include "server/refusal.h"

namespace oned {

struct HttpRequest {
  std::string verb;
  std::string target;
  /// By name, in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
  Caller caller;
  /// What stands at each {name} of the route's path, and the query's values as "?name".
  std::map<std::string, std::string> places;

  /// Empty if it is absent.
  std::string_view header(std::string_view name) const;
};

struct HttpReply {
  int status = 200;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

/// Any thread calls it, once. The reply is then made on one of the server's threads, and may throw.
using HttpRespond = std::function<void(std::function<HttpReply()>)>;
/// Called if the client goes away first.
using HttpCancel = std::function<void()>;

struct HttpRoute {
  std::string_view verb;
  /// Such as "/v2/models/{name}".
  std::string path;
  /// The least that may ask for it.
  Role role;
  /// It must not wait. It may throw in place of responding.
  std::function<HttpCancel(HttpRequest&, const HttpRespond&)> start;
};

/// One that answers at once.
HttpRoute prompt_route(std::string_view verb, std::string path, Role role,
                       std::function<HttpReply(HttpRequest&)> answer);

HttpReply error_reply(const Refusal& refusal);

/// The first that fits, for which it fills in the request's places. Refuses if none does.
const HttpRoute& find_route(const std::vector<HttpRoute>& routes, HttpRequest& request);

}  // namespace oned
