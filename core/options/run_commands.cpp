#include "core/options/table_rows.h"

namespace oned::rows {
namespace {

using enum OptionKind;

Command infer() {
  return step(
      "infer", "onecc infer", "run a model on .npy tensors",
      {model(), backend(), threads(), signature(),
       valued(kInputTensors, "input", '\0', "[NAME=]FILE",
              "once for each input, in order or by name"),
       required(valued(kOutputFolder, "output_dir", '\0', "DIR", "gets output_<i>.npy")),
       toggle("each", "run once per index of an extra leading axis; stack the outputs"),
       toggle("carry_state", "with --each, keep the model's variables from one index to the next"),
       valued(kText, "feed_back", '\0', "OUT=IN,...",
              "with --carry_state, outputs that become the next index's inputs"),
       unbuilt(kText, "driver", 'd'), unbuilt(kText, "command"), unbuilt(kText, "post_process")});
}

Command profile() {
  return step(
      "profile", "onecc profile", "time a model and each of its operators",
      {model(), backend(), threads(), signature(),
       number(kInteger, "runs", 1, 1e6, "how many runs to time"),
       valued(kInputTensors, "input", '\0', "[NAME=]FILE",
              "once for each input; seeded data if left out"),
       toggle("json", "print JSON"), toggle("no_tune", "do not tune the kernels first"),
       unbuilt(kText, "backends"), unbuilt(kText, "command"), unbuilt(kText, "target", 'T')});
}

}  // namespace

std::vector<Command> run_commands() { return {infer(), profile()}; }

}  // namespace oned::rows
