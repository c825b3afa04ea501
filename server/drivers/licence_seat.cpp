#include "server/drivers/licence_seat.h"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "core/base/digest_of.h"
#include "core/base/error.h"
#include "core/base/random_name.h"
#include "server/log.h"

namespace oned {

LicenceSeat::LicenceSeat(Ledger& ledger, const std::string& licence, int seats,
                         std::chrono::duration<double> lease)
    : ledger_(ledger),
      prefix_(concat("seat.", digest_of(licence), '.')),
      seats_(seats),
      lease_(lease),
      holder_(random_name()) {}

LicenceSeat::~LicenceSeat() {
  if (!keeper_.joinable()) return;
  keeper_ = {};
  write("");
}

bool LicenceSeat::try_to_take() {
  const auto now = std::chrono::steady_clock::now();
  for (int seat = 0; seat < seats_; ++seat) {
    const std::string key = concat(prefix_, seat);
    const Ledger::Entry entry = ledger_.get(key).value_or(Ledger::Entry());
    Sighting& sighting = sightings_[seat];
    if (sighting.revision != entry.revision) sighting = {entry.revision, now};
    const bool is_free = entry.value.empty() || now - sighting.since > lease_;
    if (!is_free || !ledger_.put(key, holder_, entry.revision)) continue;
    key_ = key;
    keeper_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
    return true;
  }
  return false;
}

void LicenceSeat::keep(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  for (uint64_t beat = 0;
       !stopped.wait_for(lock, stop, lease_ / 5, [&] { return stop.stop_requested(); }); ++beat)
    write(concat(holder_, ' ', beat));
}

void LicenceSeat::write(const std::string& value) {
  try {
    ledger_.update(
        key_, [&](std::string& old) { return std::exchange(old, value).starts_with(holder_); });
  } catch (const Error& error) {
    log(Severity::kWarning, "cannot update a licence's seat: ", error.what());
  }
}

}  // namespace oned
