#include "core/options/table_rows.h"

namespace oned::rows {
namespace {

using enum OptionKind;

Option served_name() {
  return required(positional(valued(kText, "name", '\0', "NAME", "as `onecc model list` has it")));
}

Command load() {
  return step(
      "model-load", "onecc model load", "serve a model, or a new version of one",
      {model(),
       required(valued(kText, "name", '\0', "NAME", "what apps call it")),
       backend(),
       threads(),
       signature(),
       executor(),
       half_precision(),
       brain_floats(),
       inputs_or_seeded(),
       class_labels(),
       toggle("no_tune", "do not tune the kernels first"),
       with_default("normal",
                    choice("priority", '\0', "1 is the most urgent; high is 1, normal 5 and low 9",
                           {"high", "normal", "low", "1", "2", "3", "4", "5", "6", "7", "8", "9"})),
       with_default("256", number(kInteger, "max_queue", 1, 1e6,
                                  "how many requests may wait; more are refused")),
       number(kInteger, "max_batch", 1, 65536,
              "run waiting requests together, up to this many rows"),
       number(kReal, "batch_delay_ms", 0, 60000, "how long a request may wait for a fuller batch"),
       toggle("no_merge", "with --max_batch, still run each request by itself"),
       valued(kText, "feed_back", '\0', "OUT=IN,...",
              "outputs that become a sequence's next inputs"),
       with_default("60", number(kReal, "sequence_idle_seconds", 0.001, 1e7,
                                 "a sequence ends after this long without a request")),
       toggle("pin", "keep it loaded whatever the daemon's --model_megabytes"),
       toggle("hold", "serve it only until this command ends, or its standard input does"),
       toggle("json", "print JSON")});
}

}  // namespace

std::vector<Command> serving_commands() {
  const Option json = toggle("json", "print JSON");
  return {query("model", "onecc model", "manage the models that the daemon serves", {json}), load(),
          query("model-list", "onecc model list", "list the served models", {json}),
          query("model-unload", "onecc model unload", "stop serving a model, and drop its versions",
                {served_name()}),
          query("model-rollback", "onecc model rollback", "serve a model's previous version again",
                {served_name(), number(kInteger, "to", 1, 9e18, "another stored version")})};
}

}  // namespace oned::rows
