#include "server/http_routes.h"

#include <charconv>

#include "proto/oned/v1/inference_protocol.h"
#include "server/json_messages.h"

namespace oned {
namespace {

/// Removes the part up to the separator from `text`, and returns it.
std::string_view take_part(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded(take_part(text, '%'));
  while (!text.empty()) {
    const std::string_view part = take_part(text, '%');
    unsigned char byte = 0;
    require_valid(
        part.size() >= 2 &&
            std::from_chars(part.begin(), part.begin() + 2, byte, 16).ptr == part.begin() + 2,
        "the path has a malformed % escape");
    (decoded += static_cast<char>(byte)).append(part.substr(2));
  }
  return decoded;
}

bool matches(std::string_view pattern, std::string_view path, HttpRequest& request) {
  request.places.clear();
  while (!pattern.empty() && !path.empty()) {
    const std::string_view wanted = take_part(pattern, '/'), part = take_part(path, '/');
    if (wanted.starts_with('{') ? part.empty() : wanted != part) return false;
    if (!wanted.starts_with('{')) continue;
    request.places.emplace(wanted.substr(1, wanted.size() - 2), percent_decoded(part));
  }
  return pattern.empty() && path.empty();
}

}  // namespace

std::string_view HttpRequest::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : std::string_view();
}

HttpRoute prompt_route(std::string_view verb, std::string path, Role role,
                       std::function<HttpReply(HttpRequest&)> answer) {
  return {verb, std::move(path), role,
          [answer = std::move(answer)](HttpRequest& request, const HttpRespond& respond) {
            respond([reply = answer(request)]() mutable { return std::move(reply); });
            return HttpCancel();
          }};
}

HttpReply error_reply(const Refusal& refusal) {
  HttpReply reply = {.status = http_status(refusal.code()),
                     .body = compact_text({{"error", refusal.what()}})};
  if (refusal.detail() == std::string_view(v1::kTooManyCalls)) reply.status = 429;
  if (refusal.code() == Code::kUnavailable) reply.headers = {{"Retry-After", "1"}};
  if (refusal.code() == Code::kUnauthenticated)
    reply.headers = {{"WWW-Authenticate", R"(Basic realm="oned: a token as the password")"}};
  return reply;
}

const HttpRoute& find_route(const std::vector<HttpRoute>& routes, HttpRequest& request) {
  std::string_view query = request.target;
  const std::string_view path = take_part(query, '?');
  std::string_view other_verb;
  for (const HttpRoute& route : routes) {
    if (!matches(route.path, path, request)) continue;
    other_verb = route.verb;
    if (route.verb != request.verb) continue;
    while (!query.empty()) {
      std::string_view value = take_part(query, '&');
      const std::string key = "?" + percent_decoded(take_part(value, '='));
      request.places.emplace(key, percent_decoded(value));
    }
    return route;
  }
  require_valid(other_verb.empty(), path, " takes ", other_verb, ", not ", request.verb);
  refuse(Code::kNotFound, "there is no route ", path);
}

}  // namespace oned
