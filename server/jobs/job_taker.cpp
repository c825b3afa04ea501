#include "server/jobs/job_taker.h"

#include "core/base/digest_of.h"
#include "core/base/version.h"
#include "proto/oned/v1/driver_words.h"
#include "server/log.h"
#include "server/refusal.h"

namespace oned {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kFarmPollInterval = 250ms, kTroublePause = 1s;
/// Generous, since the machines' clocks differ.
constexpr double kSilentSeconds = 30;

}  // namespace

JobTaker::JobTaker(Ledger& ledger, JobBook& book, BlobStore& store, JobRunner& runner,
                   Activity& activity, Settings settings)
    : ledger_(ledger),
      activity_(activity),
      settings_(std::move(settings)),
      parts_{book, store, runner, settings_.name, settings_.max_attempts} {
  if (ledger.is_shared()) check_jobs();
  for (int slot = 0; slot < runner.queue().slots(); ++slot)
    threads_.emplace_back([this] { work(); });
}

JobTaker::~JobTaker() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  for (Attempt* attempt : attempts_) attempt->give_back();
  lock.unlock();
  parts_.book.work.ring();
  threads_.clear();
  watch_.stop();
  try {
    if (ledger_.is_shared()) ledger_.erase("worker." + digest_of(settings_.name));
  } catch (const Error& error) {
    log(Severity::kWarning, "cannot leave the farm: ", error.what());
  }
}

void JobTaker::work() {
  while (true) {
    const uint64_t seen = parts_.book.work.count();
    if (is_stopping_) return;
    std::chrono::milliseconds pause = ledger_.is_shared() ? kFarmPollInterval : 24h;
    try {
      if (takes_jobs() && run_one()) continue;
    } catch (const std::exception& error) {
      log(ledger_.is_shared() ? Severity::kDetail : Severity::kWarning,
          "cannot take a job: ", error.what());
      pause = kTroublePause;
    }
    parts_.book.work.wait(seen, pause);
  }
}

std::vector<std::string> JobTaker::labels() const {
  std::vector<std::string> all = settings_.labels();
  for (const v1::InstalledDriver& driver : parts_.runner.drivers())
    all.push_back(v1::driver_label(driver.description().name()));
  return all;
}

bool JobTaker::can_run(const std::vector<std::string>& needs) const {
  return std::ranges::all_of(
      needs, [&](const std::string& need) { return std::ranges::count(labels(), need) > 0; });
}

std::unique_ptr<Ledger::Delivery> JobTaker::take() {
  const std::lock_guard lock(taking_);
  std::vector<Ledger::Queue> queues = ledger_.queues();
  std::ranges::sort(queues, {}, [&](const Ledger::Queue& it) {
    return std::tuple(turns_[it.user], it.user, -it.priority, it.needs.empty());
  });
  for (const Ledger::Queue& queue : queues) {
    std::unique_ptr<Ledger::Delivery> delivery =
        can_run(queue.needs) ? ledger_.take(queue) : nullptr;
    if (!delivery) continue;
    turns_[queue.user] = ++turn_;
    return delivery;
  }
  return nullptr;
}

bool JobTaker::run_one() {
  const std::unique_ptr<Ledger::Delivery> delivery = take();
  if (!delivery || !takes_jobs()) return false;
  const Activity::Call call(activity_);
  Attempt attempt(parts_, *delivery);
  std::unique_lock lock(mutex_);
  if (is_stopping_) return false;
  attempts_.push_back(&attempt);
  lock.unlock();
  const auto leave = [this](Attempt* it) {
    const std::lock_guard leaving(mutex_);
    attempts_.remove(it);
  };
  const std::unique_ptr<Attempt, decltype(leave)> listed(&attempt, leave);
  heartbeat_.start();
  attempt.run();
  return true;
}

bool JobTaker::check_in() {
  std::unique_lock lock(mutex_);
  for (Attempt* attempt : attempts_) attempt->check_in();
  if (!ledger_.is_shared()) return !attempts_.empty();
  lock.unlock();
  try {
    ledger_.put("worker." + digest_of(settings_.name), describe().SerializeAsString(),
                std::nullopt);
  } catch (const Error& error) {
    log(Severity::kDetail, "cannot tell the farm of this worker: ", error.what());
  }
  return true;
}

void JobTaker::check_jobs() {
  watch_.post([this] {
    if (check_in()) heartbeat_.start();
  });
}

v1::WorkerList::Worker JobTaker::describe() {
  v1::WorkerList::Worker worker;
  worker.set_name(settings_.name);
  worker.set_version(std::string(version()));
  for (const std::string& label : labels()) worker.add_labels(label);
  for (const v1::InstalledDriver& driver : parts_.runner.drivers())
    *worker.add_drivers() = driver.description();
  worker.set_slots(parts_.runner.queue().slots());
  worker.set_draining(!takes_jobs());
  worker.set_seen(seconds_since_1970());
  const std::lock_guard lock(mutex_);
  worker.set_running(std::ssize(attempts_));
  return worker;
}

v1::WorkerList JobTaker::workers() {
  v1::WorkerList list;
  *list.add_workers() = describe();
  for (const std::string& key : ledger_.keys("worker.")) {
    v1::WorkerList::Worker worker;
    worker.ParseFromString(ledger_.get(key).value_or(Ledger::Entry()).value);
    if (worker.name() != settings_.name && seconds_since_1970() < worker.seen() + kSilentSeconds)
      *list.add_workers() = worker;
  }
  return list;
}

void JobTaker::require_able(const v1::JobPlan& plan) const {
  if (ledger_.is_shared() || can_run({plan.needs().begin(), plan.needs().end()})) return;
  refuse(Code::kInvalid, "the job needs ", join(plan.needs()), ", and the daemon has the labels ",
         join(labels()));
}

void JobTaker::set_draining(bool is_draining) {
  is_draining_ = is_draining;
  parts_.book.work.ring();
  check_jobs();
}

}  // namespace oned
