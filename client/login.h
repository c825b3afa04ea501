#pragma once

#include <optional>
#include <string>

#include "core/options/address.h"

namespace oned {

/// What `onecc login` stores, for its user alone.
struct Login {
  std::string address;
  std::string token;
  /// In PEM. Empty for the system's authorities.
  std::string certificate;

  static std::filesystem::path file();
  /// None if there is none.
  static std::optional<Login> stored();
  /// The stored one if it is for that address, with $ONED_TOKEN and $ONED_CERTIFICATE over it.
  static Login for_daemon(const Address& address);
  void store() const;
};

/// `given`, or else $ONED_ADDRESS, or else the login's unless $ONED_STATE_DIR is set. None stands
/// for the user's own daemon.
std::optional<Address> named_address(const std::string& given);

}  // namespace oned
