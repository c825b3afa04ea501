// Queued jobs, and access to a shared daemon.

#include "core/options/table_rows.h"

namespace oned::rows {
namespace {

using enum OptionKind;

Option json() { return toggle("json", "print JSON"); }
Option batch(std::string_view help) { return valued(kText, "batch", '\0', "NAME", help); }
Option ids() {
  return positional(valued(kTexts, "id", '\0', "ID...", "as `onecc submit` has printed them"));
}

Option patience() {
  return number(kReal, "retry_seconds", 0, 1e7,
                "how long to try again while the daemon is unavailable");
}

Command submit() {
  Command command = query(
      "submit", "onecc submit", "queue a job for each cfg file, which goes on without this command",
      {required(positional(valued(kTexts, "cfg", '\0', "CFG...",
                                  "each becomes a job; so does a .json of workflows"))),
       batch("join this batch, unless it has the same job already"),
       toggle("rerun_failed", "with --batch, queue its failed and cancelled jobs anew"),
       valued(kTexts, "matrix", '\0', "SECTION.KEY=A,B", "a job for each value; repeats"),
       valued(kText, "matrix_dir", '\0', "DIR",
              "gets a folder for each variant; by default variants"),
       choice("priority", '\0', "among your own jobs", {"normal", "high", "low"}),
       number(kReal, "seconds", 0.001, 1e8, "the longest that a job may run"),
       number(kInteger, "megabytes", 1, 1e9, "the most memory that a job may take"),
       valued(kTexts, "needs", '\0', "LABEL,...", "run only on a worker with these labels"),
       patience(), optimization_group(), json()});
  for (const Option& control : cache_controls()) command.controls.push_back(control);
  return command;
}

Command wait() {
  return query(
      "wait", "onecc wait", "follow jobs to their end, and write their outputs",
      {ids(), batch("all of its jobs"),
       valued(kText, "output_dir", '\0', "DIR", "write to DIR/ID, and not where the cfg says"),
       valued(kText, "junit", '\0', "FILE", "gets a JUnit report"),
       valued(kText, "baseline", '\0', "FILE",
              "fail if a size, score or latency is worse than here"),
       toggle("update_baseline", "write this run's figures to that file"),
       number(kReal, "max_growth", 0, 1e3, "of a size, as a share; by default 0.01"),
       number(kReal, "max_score_drop", 0, 1, "by default 0.005"),
       number(kReal, "max_slowdown", 0, 1e3, "beyond the noise, as a share; by default 0.1"),
       patience(), json()});
}

}  // namespace

std::vector<Command> team_commands() {
  const auto word = [](std::string_view name, std::string_view placeholder, std::string_view help) {
    return required(positional(valued(kText, name, '\0', placeholder, help)));
  };
  return {
      submit(),
      wait(),
      query("jobs", "onecc jobs", "list your queued jobs, the newest first",
            {batch("only its jobs"), number(kInteger, "limit", 1, 1e5, "how many; by default 100"),
             toggle("all", "those of all users, for an administrator"), json()}),
      query(
          "logs", "onecc logs", "print a queued job's log",
          {word("id", "ID", "the job"), toggle("follow", "go on until it ends", 'f'), patience()}),
      query("cancel", "onecc cancel", "end queued jobs", {ids(), batch("all of its jobs"), json()}),
      query("gc", "onecc gc", "drop ended jobs and unused files",
            {number(kReal, "older_than_days", 0, 36500, "by default the daemon's retention"),
             json()}),
      query("workers", "onecc workers", "list the daemons that take jobs", {json()}),
      query("drain", "onecc drain", "make this daemon take no more queued jobs",
            {toggle("resume", "make it take them again"), json()}),
      query("login", "onecc login",
            "store a daemon's address, and the token that standard input has",
            {word("address", "ADDRESS", "such as tls:HOST:PORT"),
             valued(kText, "certificate", '\0', "FILE",
                    "trust this, and not the system's authorities")}),
      query("logout", "onecc logout", "forget what `onecc login` has stored"),
      query("token", "onecc token", "manage the daemon's tokens", {json()}),
      query("token-create", "onecc token create", "print a new token",
            {word("user", "USER", "who owns what is done with it"),
             choice("role", '\0', "what it may do", {"compile", "infer", "admin"}), json()}),
      query("token-list", "onecc token list", "list the tokens", {json()}),
      query("token-revoke", "onecc token revoke", "refuse a token from now on",
            {word("id", "ID", "as `onecc token list` has it")})};
}

}  // namespace oned::rows
