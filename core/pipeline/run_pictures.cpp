#include "core/pipeline/run_pictures.h"

#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "core/ir/dot.h"
#include "core/pipeline/report.h"
#include "core/runtime/executor.h"
#include "core/runtime/interpreter.h"

namespace oned {
namespace {

/// Viewers choke on more, and a loop may never stop adding to them.
constexpr size_t kMaxSpans = 200'000;

/// It has a row for each thread, and one for each device.
class ChromeTrace {
 public:
  void run(Executor& executor) {
    if (events_.size() >= kMaxSpans) return executor.run(0, executor.plan().tasks().size());
    const Timeline timeline = executor.run_traced();
    const Clock::time_point paused = Clock::now();
    for (size_t thread = 0; thread < timeline.size(); ++thread) {
      for (const TaskSpan& span : timeline[thread]) add(executor, span, thread);
    }
    origin_ += Clock::now() - paused;
  }

  std::string text() && {
    return json_text({{"traceEvents", std::move(events_)}, {"displayTimeUnit", "ms"}});
  }

 private:
  using Clock = std::chrono::steady_clock;

  void add(const Executor& executor, const TaskSpan& span, size_t thread) {
    using Microseconds = std::chrono::duration<double, std::micro>;
    const TaskTime task = describe_task(executor.plan(), span.task);
    const bool is_on_device = executor.plan().tasks()[span.task].device != nullptr;
    const size_t row = row_named(is_on_device ? task.backend : concat("thread ", thread));
    events_.push_back(
        {{"name", task.type},
         {"cat", task.backend},
         {"ph", "X"},
         {"ts", Microseconds(span.start - origin_).count()},
         {"dur", Microseconds(span.end - span.start).count()},
         {"pid", 1},
         {"tid", row},
         {"args", {{"tensor", task.name}, {"kernel", executor.kernel(span.task)->name()}}}});
  }

  size_t row_named(const std::string& name) {
    const auto [row, is_new] = rows_.try_emplace(name, rows_.size() + 1);
    if (is_new) {
      events_.push_back({{"name", "thread_name"},
                         {"ph", "M"},
                         {"pid", 1},
                         {"tid", row->second},
                         {"args", {{"name", name}}}});
    }
    return row->second;
  }

  /// It moves on by the time that it takes to note the spans.
  Clock::time_point origin_ = Clock::now();
  std::map<std::string, size_t> rows_;
  Json events_ = Json::array();
};

}  // namespace

std::span<const TensorView> run_and_trace(const Step& step, Session& session,
                                          std::span<const TensorView> inputs) {
  return step.options.has("trace") ? run_traced(session, inputs, step.outputs / "trace")
                                   : session.run(inputs);
}

std::span<const TensorView> run_traced(Session& session, std::span<const TensorView> inputs,
                                       const std::filesystem::path& file) {
  ChromeTrace trace;
  const auto outputs = session.run_watched(inputs, {[&](Executor& it) { trace.run(it); }});
  write_file(file, std::move(trace).text());
  return outputs;
}

void draw_placement(const Step& step, const ModelToRun& model) {
  if (step.options.has("dot")) write_file(step.outputs / "dot", placement_dot(model));
}

std::string placement_dot(const ModelToRun& model) {
  constexpr std::string_view kColours[] = {"lightblue", "orange", "palegreen",
                                           "plum",      "khaki",  "salmon"};
  const std::vector<Backends::Entry> all = model.available.all();
  const auto marker = [&](const Node& node) -> DotMark {
    const auto found = model.placed.find(&node);
    if (found == model.placed.end()) return {};
    const size_t place =
        std::ranges::find(all, found->second, &Backends::Entry::name) - all.begin();
    return {found->second,
            place + 1 == all.size() ? "lightgrey" : kColours[place % std::size(kColours)]};
  };
  return to_dot(model.loaded.model, marker);
}

}  // namespace oned
