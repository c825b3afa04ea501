#include "server/jobs/queued_jobs.h"

#include "server/log.h"

namespace oned {

QueuedJobs::QueuedJobs(Ledger& ledger, BlobStore& its_store, StepCache& its_cache,
                       JobRunner& runner, Activity& activity, const Settings& settings)
    : store(its_store),
      cache(its_cache),
      book(ledger, store, settings.max_unfinished),
      retention_(settings.retention),
      is_shared_(ledger.is_shared()),
      taker(ledger, book, store, runner, activity, settings.taker) {
  store.spare([this] { return book.needed_blobs(); });
  collect_regularly(std::chrono::minutes(1));
}

QueuedJobs::~QueuedJobs() {
  chores.stop();
  store.spare({});
}

v1::Collection QueuedJobs::collect(const std::optional<std::string>& user,
                                   std::optional<double> seconds) {
  const double age = seconds.value_or(retention_.count());
  v1::Collection collection;
  // A farm's records expire by themselves.
  if (seconds || !is_shared_) collection.set_jobs(book.forget(user, seconds_since_1970() - age));
  collection.set_megabytes(
      static_cast<double>(store.drop_unused(user, std::chrono::duration<double>(age))) / (1 << 20));
  collection.set_cache_entries(cache.drop_stale(user));
  return collection;
}

void QueuedJobs::collect_regularly(TaskThread::Clock::duration pause) {
  chores.at(TaskThread::Clock::now() + pause, [this] {
    try {
      collect(std::nullopt, std::nullopt);
      store.trim();
    } catch (const std::exception& error) {
      log(Severity::kWarning, "cannot collect garbage: ", error.what());
    }
    collect_regularly(std::chrono::hours(1));
  });
}

}  // namespace oned
