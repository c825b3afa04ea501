#pragma once

#include <chrono>
#include <map>
#include <string>
#include <thread>

#include "server/jobs/ledger.h"

namespace oned {

/// One of a licence's seats, which all the daemons of a ledger share. Its holder keeps changing its
/// entry, so one that stays the same for a whole lease is a dead daemon's. No clocks are compared.
class LicenceSeat {
 public:
  LicenceSeat(Ledger& ledger, const std::string& licence, int seats,
              std::chrono::duration<double> lease);
  ~LicenceSeat();

  /// False while all are taken. Call it again and again.
  bool try_to_take();

 private:
  struct Sighting {
    uint64_t revision = 0;
    std::chrono::steady_clock::time_point since;
  };

  void keep(const std::stop_token& stop);
  /// Unless somebody else has the seat by now.
  void write(const std::string& value);

  Ledger& ledger_;
  const std::string prefix_;
  const int seats_;
  const std::chrono::duration<double> lease_;
  const std::string holder_;
  std::map<int, Sighting> sightings_;
  std::string key_;
  std::jthread keeper_;
};

}  // namespace oned
