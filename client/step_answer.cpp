#include "client/step_answer.h"

#include <nlohmann/json.hpp>

#include "client/steps.h"

namespace oned {

using Json = nlohmann::ordered_json;

Json answer_of(const Invocation& step, Connection& daemon, Reporter& reporter) {
  const Submission submission = make_submission(step, [&] { return daemon.status(); });
  daemon.upload(submission.blobs, reporter);
  std::string printed;
  const v1::Outcome outcome = daemon.run(submission.request, [&](const v1::JobEvent& event) {
    if (event.has_log()) reporter.log(to_severity(event.log().severity()), event.log().text());
    printed += event.printed();
  });
  if (outcome.exit_status() != 0) fail_as(to_error_kind(outcome.exit_status()), outcome.message());
  return Json::parse(printed);
}

std::string printed_json(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace oned
