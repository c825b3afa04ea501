#include "server/jobs/job_book.h"

#include "core/base/digest_of.h"
#include "core/base/error.h"
#include "proto/oned/v1/protocol.h"
#include "server/job_inputs.h"
#include "server/jobs/step_cache.h"
#include "server/refusal.h"

namespace oned {
namespace {

constexpr int kDefaultLimit = 100, kMaxSteps = 64, kMaxBatchJobs = 2000;
/// A queue's name holds them, and NATS makes a folder of that name.
constexpr size_t kMaxNeedsBytes = 180;
constexpr size_t kMaxNameBytes = 256, kMaxMessageBytes = 16 << 10;
/// No user has such a name.
constexpr char kAllUsers[] = "_all";

Ledger::Queue queue_of(const v1::Job& job) {
  return {job.owner(), job.priority(), {job.needs().begin(), job.needs().end()}};
}

std::string batch_key(const std::string& user, const std::string& batch) {
  return concat("batch.", user, '.', digest_of(batch));
}

v1::Job shown(v1::Job job) {
  job.clear_internals();
  return job;
}

std::string work_of(const v1::JobPlan& plan) {
  std::string text =
      concat(join(plan.needs()), plan.seconds(), ' ', plan.megabytes(), ' ', plan.cache().is_off());
  for (const v1::Step& step : plan.steps()) {
    for (const auto& [name, value] : identity_of(step))
      text += concat(name, value.size(), ':', value);
  }
  return digest_of(text).substr(0, 24);
}

void check_plan(const v1::JobPlan& plan) {
  require_valid(plan.name().size() <= kMaxNameBytes, "a job's name has at most ", kMaxNameBytes,
                " bytes");
  require_valid(0 < plan.steps_size() && plan.steps_size() <= kMaxSteps, "a job has from 1 to ",
                kMaxSteps, " steps");
  require_valid(std::abs(int64_t{plan.priority()}) <= 1 && plan.seconds() >= 0,
                "its priority or its time limit is out of range");
  require_valid(join(plan.needs(), "~").size() <= kMaxNeedsBytes &&
                    std::ranges::all_of(plan.needs(), is_label),
                "a job needs at most ", kMaxNeedsBytes,
                " bytes of labels, of letters, digits, '_', '-' and '='");
  for (int index = 0; const v1::Step& step : plan.steps()) {
    require_valid(step.command() != "model-load", "`onecc model load` cannot be queued");
    v1::Step wired = step;
    for (v1::Input& input : *wired.mutable_inputs()) {
      if (!input.has_earlier()) continue;
      require_valid(0 <= input.earlier().step() && input.earlier().step() < index,
                    "an input comes from no earlier step");
      if (input.content_case() == v1::Input::CONTENT_NOT_SET) input.set_file(std::string(64, '0'));
    }
    checked_step(wired);
    ++index;
  }
}

}  // namespace

Caller owner_of(const v1::Job& job) {
  return {job.owner(), job.internals().is_admins() ? Role::kAdmin : Role::kCompile};
}

void conclude(v1::Job& job, const char* state, int exit_status, const std::string& message) {
  job.set_state(state);
  job.set_exit_status(exit_status);
  job.set_message(as_utf8(message.substr(0, kMaxMessageBytes)));
  job.set_ended(seconds_since_1970());
}

bool is_label(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '=';
  };
  return !text.empty() && text.size() <= 64 && std::ranges::all_of(text, is_plain);
}

v1::Job JobBook::prepare(const Caller& caller, const v1::SubmitRequest::Entry& entry,
                         const std::string& batch) {
  const v1::JobPlan& plan = entry.plan();
  v1::Job job;
  job.set_id(entry.id());
  job.set_state("queued");
  job.set_name(plan.name());
  job.set_batch(batch);
  job.set_owner(caller.user);
  job.set_priority(plan.priority());
  for (const std::string& need : std::set(plan.needs().begin(), plan.needs().end()))
    job.add_needs(need);
  job.set_submitted(seconds_since_1970());
  for (const v1::Step& step : plan.steps()) {
    job.add_steps(step.command());
    for (const std::string& digest : input_digests(step)) store_.keep(caller, digest);
  }
  job.mutable_internals()->set_is_admins(caller.is_admin());
  job.mutable_internals()->set_plan(store_.add_message(caller, plan));
  store_.keep(caller, job.internals().plan());
  return job;
}

void JobBook::add_to_index(const std::string& index, const std::string& id) {
  std::string place;
  ledger_.update("count." + index, [&](std::string& count) {
    place = count = std::to_string(count.empty() ? 1 : std::stoull(count) + 1);
    return true;
  });
  ledger_.put(concat("index.", index, '.', place), id, std::nullopt);
}

/// In an order that a second try completes.
v1::Job JobBook::add(const v1::Job& job) {
  if (!find(job.id())) {
    for (const std::string& index : {job.owner(), std::string(kAllUsers)})
      add_to_index(index, job.id());
    ledger_.put("job." + job.id(), job.SerializeAsString(), 0);
  }
  std::optional<v1::Job> stored = find(job.id());
  if (!stored) fail_as(ErrorKind::kUnavailable, "job ", job.id(), " cannot be read back yet");
  if (stored->owner() != job.owner()) refuse(Code::kExists, "the id ", job.id(), " is taken");
  if (stored->state() == "queued") ledger_.enqueue(queue_of(*stored), stored->id());
  return std::move(*stored);
}

void JobBook::require_room(const Caller& caller, size_t added) {
  if (caller.is_admin() || added == 0) return;
  for (const Ledger::Queue& queue : ledger_.queues())
    added += queue.user == caller.user ? queue.length : 0;
  if (added <= max_unfinished_) return;
  refuse(Code::kExhausted, "you would have ", added,
         " unfinished jobs, and your quota is the daemon's --user_jobs of ", max_unfinished_);
}

v1::JobList JobBook::submit(const Caller& caller, const v1::SubmitRequest& request) {
  require_valid(request.batch().size() <= kMaxNameBytes, "a batch's name has at most ",
                kMaxNameBytes, " bytes");
  const bool is_batch = !request.batch().empty();
  std::set<std::string> names;
  for (const v1::SubmitRequest::Entry& entry : request.jobs()) {
    require_valid(v1::is_job_id(entry.id()), "a job's id is 16 hexadecimal digits");
    require_valid(!is_batch || names.insert(entry.plan().name()).second, "'", entry.plan().name(),
                  "' is in the batch twice");
    check_plan(entry.plan());
  }
  // The batch names a job first, so that of two callers who bring it, one makes it.
  std::vector<v1::SubmitRequest::Entry> entries(request.jobs().begin(), request.jobs().end());
  const auto is_new = [&](const v1::SubmitRequest::Entry& entry) { return !find(entry.id()); };
  const auto join_batch = [&](std::string& value) {
    v1::Batch batch;
    batch.ParseFromString(value);
    for (int i = 0; v1::SubmitRequest::Entry & entry : entries) {
      v1::Batch::Member& member = (*batch.mutable_jobs())[entry.plan().name()];
      const std::string work = work_of(entry.plan()), drawn = request.jobs(i++).id();
      const std::optional<v1::Job> old =
          member.work() == work && request.reruns_failures() ? find(member.id()) : std::nullopt;
      if (member.work() != work || (old && old->exit_status() != 0)) member.set_id(drawn);
      member.set_work(work);
      entry.set_id(member.id());
    }
    require_valid(batch.jobs_size() <= kMaxBatchJobs, "a batch has at most ", kMaxBatchJobs,
                  " jobs");
    require_room(caller, std::ranges::count_if(entries, is_new));
    return std::exchange(value, batch.SerializeAsString()) != value;
  };
  is_batch ? ledger_.update(batch_key(caller.user, request.batch()), join_batch)
           : require_room(caller, std::ranges::count_if(entries, is_new));

  std::vector<v1::Job> jobs;
  for (const v1::SubmitRequest::Entry& entry : entries) {
    std::optional<v1::Job> job = find(entry.id());
    jobs.push_back(job && job->owner() == caller.user ? std::move(*job)
                                                      : prepare(caller, entry, request.batch()));
  }
  v1::JobList list;
  ledger_.commit([&] {
    for (const v1::Job& job : jobs) *list.add_jobs() = shown(add(job));
  });
  work.ring();
  return list;
}

v1::JobList JobBook::list(const Caller& caller, const v1::ListJobsRequest& request) {
  if (request.of_all_users()) require_role(caller, Role::kAdmin);
  v1::JobList list;
  std::set<std::string> seen;
  const auto take = [&](const std::string& id) {
    const std::optional<v1::Job> job = seen.insert(id).second ? find(id) : std::nullopt;
    if (job && (request.of_all_users() || job->owner() == caller.user))
      *list.add_jobs() = shown(*job);
  };
  if (!request.batch().empty()) {
    const std::optional<Ledger::Entry> entry = ledger_.get(batch_key(caller.user, request.batch()));
    v1::Batch batch;
    if (entry) batch.ParseFromString(entry->value);
    for (const auto& [name, member] : std::map(batch.jobs().begin(), batch.jobs().end()))
      take(member.id());
    if (list.jobs().empty()) refuse(Code::kNotFound, "you have no batch '", request.batch(), "'");
    return list;
  }
  const std::string index = request.of_all_users() ? kAllUsers : caller.user;
  const std::optional<Ledger::Entry> count = ledger_.get("count." + index);
  const int64_t limit = request.limit() > 0 ? request.limit() : kDefaultLimit;
  // Forgotten jobs leave gaps, of which it passes only so many.
  const int64_t last = count ? std::stoll(count->value) : 0,
                first = std::max<int64_t>(1, last - 4 * limit);
  for (int64_t place = last; place >= first && list.jobs_size() < limit; --place) {
    if (const std::optional<Ledger::Entry> id = ledger_.get(concat("index.", index, '.', place)))
      take(id->value);
  }
  return list;
}

std::optional<v1::Job> JobBook::find(const std::string& id) {
  const std::optional<Ledger::Entry> entry =
      v1::is_job_id(id) ? ledger_.get("job." + id) : std::nullopt;
  v1::Job job;
  return entry && job.ParseFromString(entry->value) ? std::optional(job) : std::nullopt;
}

v1::Job JobBook::visible(const Caller& caller, const std::string& id) {
  std::optional<v1::Job> job = find(id);
  if (!job || (job->owner() != caller.user && !caller.is_admin()))
    refuse(Code::kNotFound, "there is no job '", id, "'");
  return std::move(*job);
}

std::optional<v1::Job> JobBook::update(const std::string& id,
                                       const std::function<bool(v1::Job&)>& change) {
  std::optional<v1::Job> job;
  if (!v1::is_job_id(id)) return job;
  ledger_.update("job." + id, [&](std::string& value) {
    job.reset();
    if (value.empty() || !job.emplace().ParseFromString(value) || !change(*job)) return false;
    value = job->SerializeAsString();
    return true;
  });
  news.ring();
  return job;
}

v1::Job JobBook::cancel(const Caller& caller, const std::string& id) {
  v1::Job job = visible(caller, id);
  ledger_.commit([&] {
    job = update(id, [&](v1::Job& it) {
            if (v1::has_ended(it.state())) return false;
            conclude(it, "cancelled", static_cast<int>(ErrorKind::kBadInput),
                     "it was cancelled by user " + caller.user);
            return true;
          }).value_or(job);
    ledger_.withdraw(queue_of(job), id);
  });
  return shown(job);
}

v1::JobNews JobBook::report(const Caller& caller, const std::string& id) {
  v1::JobNews news_of_it;
  const v1::Job job = visible(caller, id);
  for (const std::string& digest : job.internals().results()) {
    v1::StepResult result;
    if (!store_.read(owner_of(job), digest, result)) break;
    *news_of_it.add_results() = std::move(result);
  }
  *news_of_it.mutable_job() = shown(job);
  return news_of_it;
}

std::optional<v1::LogPiece> JobBook::log_piece(const std::string& id, uint64_t place) {
  const std::optional<Ledger::Entry> entry = ledger_.get(concat("log.", id, '.', place));
  v1::LogPiece piece;
  return entry && piece.ParseFromString(entry->value) ? std::optional(piece) : std::nullopt;
}

uint64_t JobBook::append_log(const std::string& id, uint64_t place, const v1::LogPiece& piece) {
  const std::string value = piece.SerializeAsString();
  for (;; ++place) {
    const std::string key = concat("log.", id, '.', place);
    // It may be there from a try whose answer was lost.
    if (ledger_.put(key, value, 0) || ledger_.get(key).value_or(Ledger::Entry()).value == value)
      break;
  }
  news.ring();
  return place + 1;
}

int JobBook::forget(const std::optional<std::string>& user, double before) {
  int forgotten = 0;
  const auto under = [&](const char* kind) {
    return ledger_.keys(user ? concat(kind, *user, '.') : kind);
  };
  for (const std::string& key : under("index.")) {
    const std::string id = ledger_.get(key).value_or(Ledger::Entry()).value;
    const std::optional<v1::Job> job = find(id);
    if (job && (!v1::has_ended(job->state()) || job->ended() >= before)) continue;
    if (job) {
      ledger_.erase(concat("log.", id, '.'));
      ledger_.erase("job." + id);
      ++forgotten;
    }
    // In a farm, an entry without a job may be a submission that is under way. It expires anyway.
    if (job || !ledger_.is_shared()) ledger_.erase(key);
  }
  for (const std::string& key : under("batch.")) {
    v1::Batch batch;
    batch.ParseFromString(ledger_.get(key).value_or(Ledger::Entry()).value);
    if (std::ranges::none_of(batch.jobs(),
                             [&](const auto& it) { return find(it.second.id()).has_value(); }))
      ledger_.erase(key);
  }
  return forgotten;
}

std::set<std::string> JobBook::needed_blobs() {
  std::set<std::string> digests;
  for (const std::string& id : ledger_.dependent_jobs()) {
    const std::optional<v1::Job> job = find(id);
    v1::JobPlan plan;
    if (!job || !store_.read(owner_of(*job), job->internals().plan(), plan)) continue;
    digests.insert(job->internals().plan());
    for (const v1::Step& step : plan.steps())
      std::ranges::copy(input_digests(step), std::inserter(digests, digests.end()));
    for (const std::string& digest : job->internals().results()) {
      digests.insert(digest);
      v1::StepResult result;
      store_.read(owner_of(*job), digest, result);
      for (const v1::Artifact& artifact : result.artifacts()) digests.insert(artifact.digest());
    }
  }
  return digests;
}

}  // namespace oned
