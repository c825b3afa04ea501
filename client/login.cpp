#include "client/login.h"

#include <sys/stat.h>

#include "core/base/environment_variable.h"
#include "core/base/error.h"
#include "core/base/lines.h"

namespace oned {
namespace {

constexpr std::string_view kHeading = "oned login 1";

}  // namespace

std::filesystem::path Login::file() { return configuration_dir() / "login"; }

std::optional<Login> Login::stored() {
  std::error_code unreadable;
  if (!exists(file(), unreadable)) return std::nullopt;
  const Bytes content = map_file(file());
  std::string_view text = without_byte_order_mark(content.text());
  require(trim(take_line(text)) == kHeading, file().string(),
          " is not of this version; `onecc logout` removes it");
  return Login{std::string(trim(take_line(text))), std::string(trim(take_line(text))),
               std::string(text)};
}

Login Login::for_daemon(const Address& address) {
  Login login = stored().value_or(Login());
  if (login.address != address.text()) login = {address.text()};
  if (address.is_unix()) return login;
  if (const std::string token = environment_variable("ONED_TOKEN"); !token.empty())
    login.token = token;
  if (const std::string path = environment_variable("ONED_CERTIFICATE"); !path.empty())
    login.certificate = map_file(path).text();
  return login;
}

void Login::store() const {
  create_private_folder(configuration_dir());
  const mode_t usual = umask(0077);
  write_file(file(), concat(kHeading, '\n', address, '\n', token, '\n', certificate));
  umask(usual);
}

std::optional<Address> named_address(const std::string& given) {
  std::string text = given.empty() ? environment_variable("ONED_ADDRESS") : given;
  if (text.empty() && environment_variable("ONED_STATE_DIR").empty())
    text = Login::stored().value_or(Login()).address;
  return text.empty() ? std::nullopt : std::optional(Address::parse(text));
}

}  // namespace oned
