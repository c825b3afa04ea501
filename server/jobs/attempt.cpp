#include "server/jobs/attempt.h"

#include <thread>

#include "core/base/random_name.h"
#include "core/options/connections.h"
#include "proto/oned/v1/protocol.h"
#include "server/jobs/step_cache.h"
#include "server/log.h"
#include "server/worker_main.h"

namespace oned {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxKilledWorkers = 3;
constexpr size_t kMaxLineBytes = 16 << 10, kPieceBytes = 256 << 10, kMaxLogBytes = 8 << 20;
constexpr auto kFlushInterval = 100ms, kRetryPause = 250ms;
constexpr int kBadInput = static_cast<int>(ErrorKind::kBadInput);

/// Gives the input what an earlier step has made there, if anything.
void wire(v1::Input& input, const v1::StepResult& earlier) {
  const v1::EarlierOutput source = input.earlier();
  input.clear_earlier();
  const std::string prefix = source.path().empty() ? "" : source.path() + '/';
  const auto folder = std::filesystem::path(source.path()).parent_path();
  v1::Tree inside, beside;
  std::string file;
  for (const v1::Artifact& artifact : earlier.artifacts()) {
    if (artifact.option() != source.option()) continue;
    const auto add = [&](v1::Tree& tree, const std::string& path) {
      v1::Tree::File& entry = *tree.add_files();
      entry.set_path(path);
      entry.set_digest(artifact.digest());
    };
    const std::filesystem::path path = artifact.path();
    if (artifact.path() == source.path()) {
      file = artifact.digest();
    } else if (artifact.path().starts_with(prefix)) {
      add(inside, artifact.path().substr(prefix.size()));
    } else if (path.parent_path() == folder && Connections::are_in(source.path())) {
      add(beside, path.filename());
    }
  }
  if (!file.empty()) {
    input.set_file(file);
    *input.mutable_beside() = beside;
  } else if (!inside.files().empty()) {
    *input.mutable_folder() = inside;
  }
  require(input.content_case() != v1::Input::CONTENT_NOT_SET, "cannot read ", input.name(),
          ": no earlier step has made it");
}

}  // namespace

Attempt::Attempt(const Parts& parts, Ledger::Delivery& delivery)
    : parts_(parts), delivery_(delivery), lease_(random_name()) {}

void Attempt::persist(const std::function<void()>& body) {
  for (bool has_warned = false;; std::this_thread::sleep_for(kRetryPause)) {
    try {
      return body();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable) throw;
      if (!std::exchange(has_warned, true))
        log(Severity::kWarning, "job ", delivery_.id, " is held up: ", error.what());
      if (must_stop_) throw Cancelled();
    }
  }
}

bool Attempt::is_abandoned(const v1::Job& job) const {
  const int64_t entry = job.internals().entry();
  return delivery_.may_be_repeated && (entry == delivery_.entry || entry == 0);
}

bool Attempt::claim() {
  const auto take = [&](v1::Job& job) {
    const bool is_running = job.state() == "running";
    if (v1::has_ended(job.state()) || is_ours(job) || (is_running && !is_abandoned(job)))
      return false;
    v1::Job::Internals& internals = *job.mutable_internals();
    if (is_running) internals.set_lost_daemons(internals.lost_daemons() + 1);
    if (internals.lost_daemons() >= parts_.max_attempts) {
      conclude(job, "failed", kBadInput,
               concat("the daemon that ran it has vanished ", internals.lost_daemons(),
                      " times in a row, which is the --max_attempts"));
      return true;
    }
    job.set_state("running");
    job.set_attempt(job.attempt() + 1);
    job.set_worker(parts_.worker);
    internals.set_lease(lease_);
    internals.set_entry(delivery_.entry);
    return true;
  };
  persist([&] { job_ = parts_.book.update(delivery_.id, take).value_or(v1::Job()); });
  is_claimed_ = is_ours(job_);
  return is_claimed_;
}

void Attempt::run() {
  try {
    if (claim()) run_steps();
  } catch (const Cancelled&) {
    log(Severity::kInfo, "job ", delivery_.id, " is no longer run here");
    job_ = parts_.book
               .update(delivery_.id,
                       [&](v1::Job& job) {
                         if (!is_ours(job)) return false;
                         job.set_state("queued");
                         return true;
                       })
               .value_or(v1::Job());
  }
  delivery_.has_moved_on = job_.state() == "running";
  // Any entry may be a job's last, so it stays until the end. A new job can seem absent once.
  const bool is_absent = job_.id().empty();
  if (is_absent ? delivery_.may_be_repeated : v1::has_ended(job_.state())) delivery_.settle();
}

void Attempt::run_steps() {
  if (job_.attempt() > 1) note(concat("attempt ", job_.attempt(), " runs on ", parts_.worker));
  v1::JobPlan plan;
  std::vector<v1::StepResult> results(job_.internals().results_size());
  bool is_whole = true;
  persist([&] {
    is_whole = parts_.store.read(owner_of(job_), job_.internals().plan(), plan);
    for (int i = 0; v1::StepResult & result : results)
      is_whole &= parts_.store.read(owner_of(job_), job_.internals().results(i++), result);
  });
  while (is_ours(job_)) {
    const auto start = std::chrono::steady_clock::now();
    v1::StepResult result;
    try {
      require(is_whole, "its files have left the store");
      result = run_step(plan, results);
    } catch (const std::exception& error) {
      result = failed_step(ErrorKind::kBadInput, error.what());
    }
    const bool can_be_cached =
        is_whole && StepCache::obstacle(plan.steps(std::ssize(results))).empty();
    commit(result, can_be_cached,
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    if (job_.internals().results_size() > std::ssize(results)) results.push_back(std::move(result));
  }
  log(Severity::kInfo, "job ", delivery_.id, " is ", job_.state());
}

v1::StepResult Attempt::run_step(const v1::JobPlan& plan,
                                 const std::vector<v1::StepResult>& earlier) {
  v1::Step step = plan.steps(std::ssize(earlier));
  for (v1::Input& input : *step.mutable_inputs()) {
    if (input.has_earlier()) wire(input, earlier.at(input.earlier().step()));
  }
  const Caller owner = owner_of(job_);
  persist([&] {
    for (const std::string& digest : input_digests(step))
      require(parts_.store.has(owner, digest), "its files have left the store");
  });
  JobRunner::Terms terms = {.id = job_.id(),
                            .cache = plan.cache(),
                            .megabytes = plan.megabytes(),
                            .seconds = plan.seconds(),
                            .seconds_used = job_.seconds()};
  return parts_.runner.execute(owner, step, terms, *this);
}

void Attempt::commit(const v1::StepResult& result, bool can_be_cached, double seconds) {
  const int done = job_.internals().results_size(), killed = job_.internals().killed_workers();
  const bool is_retried = result.was_killed() && killed + 1 < kMaxKilledWorkers;
  if (is_retried) note(result.outcome().message() + "; it runs again");
  const auto change = [&](v1::Job& job, const std::string& digest) {
    v1::Job::Internals& internals = *job.mutable_internals();
    if (!is_ours(job) || internals.results_size() != done || internals.killed_workers() != killed)
      return false;
    internals.set_killed_workers(is_retried ? killed + 1 : 0);
    if (is_retried) return true;
    internals.set_lost_daemons(0);
    internals.add_results(digest);
    if (can_be_cached)
      result.is_from_cache() ? internals.set_has_hit_cache(true)
                             : internals.set_has_missed_cache(true);
    job.set_seconds(job.seconds() + seconds);
    if (const int status = result.outcome().exit_status(); status != 0) {
      conclude(job, "failed", status,
               concat(job.steps(done), " failed: ", result.outcome().message()));
    } else if (done + 1 == job.steps_size()) {
      conclude(job, "succeeded", 0, "");
      job.set_cached(internals.has_hit_cache() && !internals.has_missed_cache());
    }
    return true;
  };
  v1::StepResult stored = result;
  stored.clear_log();
  persist([&] {
    flush_log();
    const Caller owner = owner_of(job_);
    for (const v1::Artifact& artifact : result.artifacts())
      parts_.store.keep(owner, artifact.digest());
    const std::string digest = parts_.store.add_message(owner, stored);
    parts_.store.keep(owner, digest);
    job_ = parts_.book.update(delivery_.id, [&](v1::Job& job) { return change(job, digest); })
               .value_or(v1::Job());
  });
}

void Attempt::check_in() {
  delivery_.keep_alive();
  try {
    if (is_claimed_ && !is_ours(parts_.book.find(delivery_.id).value_or(v1::Job())))
      must_stop_ = true;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its result can wait for the ledger.
  }
}

void Attempt::note(const std::string& text) { send(log_event(Severity::kWarning, text)); }

bool Attempt::send(const v1::JobEvent& event) {
  if (!event.has_log() || log_bytes_ > kMaxLogBytes) return !must_stop_;
  v1::LogPiece::Line& line = *unsent_.add_lines();
  line.set_attempt(job_.attempt());
  line.set_step(job_.internals().results_size());
  line.mutable_line()->set_severity(event.log().severity());
  line.mutable_line()->set_text(event.log().text().substr(0, kMaxLineBytes));
  log_bytes_ += line.ByteSizeLong();
  if (log_bytes_ > kMaxLogBytes)
    line.mutable_line()->set_text(concat("the log is cut off at ", kMaxLogBytes >> 20, " MiB"));
  if (unsent_.lines_size() * kMaxLineBytes > kPieceBytes && unsent_.ByteSizeLong() > kPieceBytes)
    persist([&] { flush_log(); });
  return !must_stop_;
}

bool Attempt::has_gone() {
  if (std::chrono::steady_clock::now() >= last_flush_ + kFlushInterval)
    persist([&] { flush_log(); });
  return must_stop_;
}

void Attempt::flush_log() {
  if (unsent_.lines().empty()) return;
  log_place_ = parts_.book.append_log(delivery_.id, log_place_, unsent_);
  unsent_.Clear();
  last_flush_ = std::chrono::steady_clock::now();
}

}  // namespace oned
