#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/doctor_checks.h"
#include "client/step_answer.h"
#include "core/base/error.h"
#include "core/base/version.h"

namespace oned {
namespace {

using enum Finding::Level;

/// Each 2 by 2 window gives its weighted sum, less 40, and no less than 0. For the first, that is
/// 1*1 + 2*2 + 3*4 + 4*5 - 40 = -3. All is exact in any order of sums.
constexpr std::string_view kTrialModel = R"(
  input x: f32[1, 3, 3, 1]
  output CONV_2D(x, f32[1, 2, 2, 1] {1, 2, 3, 4}, f32[1] {-40}) {padding: VALID, fused_activation_function: RELU})";
constexpr char kTrialInput[] = "1 2 3 4 5 6 7 8 9";
constexpr float kTrialAnswer[] = {0, 7, 27, 37};

Finding check_version(const v1::DaemonStatus& status, bool is_own) {
  if (status.version() == version()) return {"version", kOk, "both are " + status.version()};
  return {"version", kWarning, concat("onecc is ", version(), ", but oned is ", status.version()),
          is_own ? "run `onecc shutdown`; the next command starts the matching daemon"
                 : "install the same version of both"};
}

Finding check_sandbox(const std::string& sandbox) {
  const auto has = [&](const char* part) { return sandbox.find(part) != std::string::npos; };
  if (has("landlock") && has("seccomp")) return {"sandbox", kOk, sandbox};
  return {"sandbox", kWarning, sandbox + ", so a hostile model is not fully confined",
          "run oned without --no_sandbox, on a kernel that has Landlock and seccomp"};
}

/// A backend that cannot run is no problem, since the others take its work.
Findings check_backends(const v1::DaemonStatus& status) {
  Findings findings;
  for (const std::string& name : status.backends()) {
    const auto tried = std::ranges::find(status.devices(), name, &v1::BackendStatus::name);
    findings.push_back({"backend " + name, kOk,
                        tried == status.devices().end() ? "ready" : "runs on " + tried->device()});
  }
  for (const v1::BackendStatus& backend : status.devices()) {
    if (backend.problem().empty()) continue;
    findings.push_back({"backend " + backend.name(), kWarning, backend.problem(),
                        "if you need it, install its driver, and restart the daemon"});
  }
  return findings;
}

Finding try_inference(const std::string& backend, Connection& daemon, Reporter& reporter) {
  const std::string check = "inference on " + backend;
  const std::string remedy = "see the daemon's log; meanwhile, choose another backend with -b";
  try {
    const MemoryFile model;
    model.write_at(0, std::as_bytes(std::span(kTrialModel)));
    Invocation step{find_command("doctor-trial")};
    step.arguments.set(*step.command->find_option("model"), model.path());
    step.arguments.set(*step.command->find_option("backend"), backend);
    step.arguments.set(*step.command->find_option("numbers"), kTrialInput);
    const nlohmann::ordered_json answer = answer_of(step, daemon, reporter);
    if (answer.at("output") != nlohmann::ordered_json(kTrialAnswer)) {
      return {check, kProblem,
              concat("it gave ", answer["output"].dump(), ", not ", join(kTrialAnswer)), remedy};
    }
    const std::vector<std::string> used = answer.at("backends");
    return {check, kOk,
            std::ranges::count(used, backend) > 0
                ? "a convolution gave the known answer"
                : concat("it left a convolution to ", join(used), ", which gave the known answer")};
  } catch (const std::exception& error) {
    return {check, kProblem, error.what(), remedy};
  }
}

}  // namespace

Findings check_daemon(const Query& query, bool is_own) {
  std::optional<Connection> daemon;
  v1::DaemonStatus status;
  try {
    daemon = query.locator.find_or_start().connection;
    status = daemon->status_with_backends();
  } catch (const Error& error) {
    const bool is_refused = error.kind() != ErrorKind::kUnavailable;
    return {{"daemon", kProblem, error.what(),
             is_own
                 ? "mend that and try again; oned must lie beside onecc, and logs to oned.log in "
                   "the state directory"
             : is_refused ? "ask its administrator for a token, and give it to `onecc login`"
                          : "start that daemon; or use your own, without --server, $ONED_ADDRESS "
                            "and a login"}};
  }
  const std::string who = concat("pid ", status.pid(), " answers at ", daemon->address().text(),
                                 "; you are ", status.user(), ", with the role ", status.role());
  Findings findings = {status.draining()
                           ? Finding{"daemon", kProblem, who + "; it is shutting down",
                                     "wait until it has gone, or has started again"}
                           : Finding{"daemon", kOk, who},
                       check_version(status, is_own), check_sandbox(status.sandbox())};
  std::ranges::move(check_backends(status), std::back_inserter(findings));
  if (status.role() == "infer") {
    findings.push_back({"inference", kWarning, "not tried: your role may only call served models",
                        "to run jobs, ask for a token with the role compile"});
  } else if (!status.draining()) {
    for (const std::string& backend : status.backends())
      findings.push_back(try_inference(backend, *daemon, query.reporter));
  }
  return findings;
}

}  // namespace oned
