#include "core/options/address.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "core/base/error.h"
#include "core/options/invocation.h"
#include "core/options/numbers.h"

namespace oned {
namespace {

constexpr std::string_view kUnixScheme = "unix:", kTlsScheme = "tls:";

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path home_folder() {
  if (std::string home = environment("HOME"); !home.empty()) return home;
  const passwd* user = getpwuid(geteuid());
  if (user == nullptr) fail_as(ErrorKind::kUsage, "there is no home folder: set ONED_STATE_DIR");
  return user->pw_dir;
}

}  // namespace

Address Address::parse(const std::string& text) {
  if (text.starts_with(kUnixScheme) && text != kUnixScheme) {
    return {.socket = user_path(text.substr(kUnixScheme.size()))};
  }
  const size_t colon = text.rfind(':');
  const size_t start =
      text.starts_with(kTlsScheme) && colon > kTlsScheme.size() ? kTlsScheme.size() : 0;
  Address address = {.host = text.substr(start, colon - start), .is_tls = start > 0};
  const bool bracketed = address.host.starts_with('[') && address.host.ends_with(']');
  if (bracketed) address.host = address.host.substr(1, address.host.size() - 2);
  const std::optional port = parse_number<uint16_t>(text.substr(colon + 1));
  if (colon == std::string::npos || !port || address.host.empty() ||
      address.host.find_first_of(bracketed ? "/ " : "/ :") != std::string::npos) {
    fail_as(ErrorKind::kUsage, "'", text,
            "' is not an address: write unix:PATH, HOST:PORT or tls:HOST:PORT");
  }
  address.port = *port;
  return address;
}

bool Address::is_local() const {
  in_addr number{};
  const bool is_loopback = inet_pton(AF_INET, host.c_str(), &number) == 1 &&
                           ntohl(number.s_addr) >> 24 == IN_LOOPBACKNET;
  return is_unix() || is_loopback || host == "localhost" || host == "::1";
}

std::string Address::text() const {
  return is_unix() ? concat(kUnixScheme, socket.string())
                   : concat(is_tls ? kTlsScheme : "", host_and_port());
}

std::string Address::host_and_port() const {
  return host.find(':') == std::string::npos ? concat(host, ":", port)
                                             : concat("[", host, "]:", port);
}

std::filesystem::path default_state_dir() {
  if (const std::string chosen = environment("ONED_STATE_DIR"); !chosen.empty()) {
    return user_path(chosen);
  }
  const std::filesystem::path state_home = environment("XDG_STATE_HOME");
  return (state_home.is_absolute() ? state_home : home_folder() / ".local/state") / "oned";
}

std::filesystem::path configuration_dir() {
  const std::filesystem::path home = environment("XDG_CONFIG_HOME");
  return (home.is_absolute() ? home : home_folder() / ".config") / "oned";
}

Address default_address(const std::filesystem::path& state_dir) {
  return {.socket = state_dir / "oned.sock"};
}

std::optional<Address> system_address() {
  if (!environment("ONED_STATE_DIR").empty()) return std::nullopt;
  // As in deploy/systemd/oned.socket.
  constexpr sockaddr_un kName = {AF_UNIX, "/run/oned.sock"};
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // EAGAIN means that it listens, and that many wait for it.
  const bool is_open =
      connect(probe.get(), reinterpret_cast<const sockaddr*>(&kName), sizeof kName) == 0 ||
      errno == EAGAIN;
  return is_open ? std::optional(Address{.socket = kName.sun_path}) : std::nullopt;
}

void create_private_folder(const std::filesystem::path& path) {
  std::error_code reported_by_mkdir;
  std::filesystem::create_directories(path.parent_path(), reported_by_mkdir);
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    fail_with_errno("cannot create " + path.string());
  }
}

SocketName::SocketName(const std::filesystem::path& socket) : text_(socket.string()) {
  constexpr size_t kLimit = sizeof(sockaddr_un::sun_path) - 1;
  if (text_.size() <= kLimit) return;
  // If the folder is missing, so is this name, and its user reports that.
  folder_ = Descriptor(open(socket.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  text_ = concat("/proc/self/fd/", folder_.get(), "/", socket.filename().string());
  if (text_.size() > kLimit) {
    fail_as(ErrorKind::kUsage, "the socket's file name is too long: ", socket.string());
  }
}

std::filesystem::path program_path() {
  // Unlike /proc/self/exe, this works in a bare chroot.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return std::filesystem::canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
}

}  // namespace oned
