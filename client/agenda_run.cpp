#include "client/agenda_run.h"

#include "client/driver_placement.h"
#include "client/environment.h"
#include "client/interrupt.h"
#include "client/local_programs.h"
#include "client/queue_commands.h"
#include "client/scoring_script.h"
#include "client/steps.h"

namespace oned {
namespace {

using enum PlacedStep::Place;

void run_driver(const PlacedStep& placed, const Query& query, bool is_verbose) {
  if (placed.place == kFarm) return run_in_farm(placed.step, query);
  if (placed.place == kDaemon) return run_on_daemon(placed.step, query.locator, is_verbose);
  query.reporter.detail("running " + join(placed.program, " "));
  run_here(placed.program, placed.environment);
}

template <class Body>
void run_foreign(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    throw ForeignFailure(error);
  }
}

void run_step(const PlacedStep& placed, const Query& query) {
  const Invocation& step = placed.step;
  const bool is_verbose = query.arguments.has("verbose") || step.arguments.has("verbose");
  if (step.arguments.has("hold")) exit_when_input_ends();
  if (placed.place == kHere || step.command->name == "driver") {
    run_foreign([&] { run_driver(placed, query, is_verbose); });
  } else if (step.arguments.has("script")) {
    run_with_script(step, query.locator, is_verbose);
  } else {
    run_on_daemon(step, query.locator, is_verbose);
  }
  if (!placed.post_process.empty())
    run_foreign([&] { run_here(placed.post_process, placed.environment); });
}

}  // namespace

void run_agenda(const Command& command, const Query& query) {
  const Agenda agenda = make_agenda(command, query.arguments);
  for (const std::string& warning : agenda.warnings) query.reporter.warn(warning);
  std::vector<PlacedStep> steps = place_steps(agenda.steps, query.locator, query.reporter);
  for (PlacedStep& placed : steps) {
    if (placed.place != kHere) add_environment(placed.step);
    for (const Option& control : command.controls) {
      if (control.name.ends_with("_cache") && query.arguments.has(control.name))
        placed.step.arguments.switch_on(control);
    }
  }
  for (const PlacedStep& placed : steps) run_step(placed, query);
}

}  // namespace oned
