#pragma once

// The commands for queued jobs.

#include "client/queries.h"
#include "proto/oned/v1/queue.pb.h"

namespace oned {

void submit_jobs(const Query& query);
void wait_for_jobs(const Query& query);
void list_jobs(const Query& query);
void show_log(const Query& query);
void cancel_jobs(const Query& query);
void collect_garbage(const Query& query);
void list_workers(const Query& query);
void drain_worker(const Query& query);

/// A step for a driver that another daemon of the farm has: it is queued, and awaited.
void run_in_farm(const Invocation& step, const Query& query);
/// Writes a job's outputs where its ticket says, and fails as it has.
void await_job(const std::string& id, const Query& query);

class PatientLink;

/// The command's ids, or else those of its --batch.
std::vector<std::string> chosen_jobs(const Query& query, Connection& daemon);

/// Hands on each line of a job's log once, whatever happens to the link. Returns its last news.
v1::JobNews follow_job(PatientLink& link, const std::string& id, bool waits_for_end,
                       const std::function<void(const v1::LogPiece::Line&)>& on_line);

}  // namespace oned
