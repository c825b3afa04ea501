#include "client/access_commands.h"

#include <unistd.h>

#include <iostream>

#include "core/base/error.h"
#include "core/base/lines.h"
#include "core/base/table.h"
#include "proto/oned/v1/queue.pb.h"

namespace oned {
namespace {

/// Not from the command line, which other users can read.
std::string read_token() {
  std::string text;
  if (isatty(STDIN_FILENO) != 0) {
    text = getpass("token: ");
  } else {
    std::cin >> text;
  }
  const std::string_view token = trim(without_byte_order_mark(text));
  if (token.empty()) fail_as(ErrorKind::kUsage, "standard input has no token");
  return std::string(token);
}

}  // namespace

void log_in(const Query& query) {
  const Address address = Address::parse(query.arguments.one("address"));
  if (query.arguments.has("server"))
    fail_as(ErrorKind::kUsage, "login takes its ADDRESS, and no --server");
  if (query.arguments.has("certificate") && !address.is_tls)
    fail_as(ErrorKind::kUsage, "--certificate is for an address tls:HOST:PORT");
  Login login = {address.text(), read_token()};
  if (query.arguments.has("certificate"))
    login.certificate = map_file(user_path(query.arguments.one("certificate"))).text();
  const v1::DaemonStatus status = Connection(address, login).status();
  login.store();
  for (const char* variable : {"ONED_ADDRESS", "ONED_STATE_DIR"}) {
    if (std::getenv(variable) != nullptr)
      query.reporter.warn(concat('$', variable, " is set, and chooses the daemon before a login"));
  }
  query.reporter.print(concat("you are ", status.user(), " at ", login.address, ", with the role ",
                              status.role(), '\n'));
}

void log_out(const Query& query) {
  if (!remove(Login::file())) query.reporter.info("you were not logged in");
}

void create_token(const Query& query) {
  v1::Token wanted;
  wanted.set_user(query.text("user"));
  wanted.set_role(query.arguments.has("role") ? query.text("role") : "compile");
  const auto token = query.daemon().call<v1::Token>("Access/CreateToken", wanted);
  query.reporter.print(query.arguments.has("json") ? json_line(token) : token.secret() + '\n');
}

void list_tokens(const Query& query) {
  const auto list =
      query.daemon().call<v1::TokenList>("Access/ListTokens", v1::ListTokensRequest());
  std::vector<std::vector<std::string>> rows = {{"id", "user", "role", "state"}};
  for (const v1::Token& token : list.tokens())
    rows.push_back({token.id(), token.user(), token.role(), token.revoked() ? "revoked" : "valid"});
  query.reporter.print(query.arguments.has("json") ? json_line(list) : table_text(rows, "llll"));
}

void revoke_token(const Query& query) {
  v1::Token named;
  named.set_id(query.text("id"));
  const auto token = query.daemon().call<v1::Token>("Access/RevokeToken", named);
  query.reporter.print(concat("revoked the token ", token.id(), " of ", token.user(), '\n'));
}

}  // namespace oned
