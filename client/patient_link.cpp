#include "client/patient_link.h"

#include <thread>

#include "core/base/error.h"

namespace oned {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// A call that has lasted this long before it broke counts as having worked.
constexpr auto kSteadyTime = 15s;

}  // namespace

PatientLink::PatientLink(const Query& query, double default_seconds)
    : query_(query),
      patience_(query.number("retry_seconds", default_seconds)),
      is_worth_waiting_for_(query.arguments.has("retry_seconds")) {}

void PatientLink::run(const std::function<void(Connection&)>& body) {
  std::optional<Clock::time_point> trouble_since;
  for (auto pause = 50ms;; pause = std::min(2 * pause, 500ms)) {
    const auto start = Clock::now();
    try {
      if (!connection_) connection_ = query_.locator.find_for_work().connection;
      is_worth_waiting_for_ = true;
      return body(*connection_);
    } catch (const Error& error) {
      const bool is_news = !trouble_since || (connection_ && Clock::now() > start + kSteadyTime);
      if (is_news) trouble_since = Clock::now();
      if (error.kind() != ErrorKind::kUnavailable || !is_worth_waiting_for_ ||
          Clock::now() >= *trouble_since + patience_)
        throw;
      if (is_news)
        query_.reporter.warn(
            concat(error.what(), "; trying again for ", patience_.count(), " seconds"));
    }
    connection_.reset();
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace oned
