#include "core/pipeline/scheduling.h"

#include <algorithm>

#include "core/base/digest.h"
#include "core/pipeline/report.h"
#include "core/pipeline/time_records.h"
#include "core/runtime/backend.h"

namespace oned {
namespace {

using Verdict = ExecTimes::Verdict;

/// Past this the verdicts start anew, which keeps the file quick to read.
constexpr size_t kMaxVerdicts = 1000;

CostModel costs_from(const TimeRecords& records, const ModelToRun& model) {
  return {under_our_names(records.times), model.available.entries().front().name,
          model.conditions()};
}

/// Of all that a race depends on. The weights' values play no part.
std::string verdict_key(const ModelToRun& model, const std::vector<Shape>& shapes) {
  Sha256 hash;
  hash.update(concat(model.conditions(), executor_name(model.settings.executor), model.entry.index,
                     join(shapes)));
  for (const Node* node : numbered_operators(model.loaded.model)) {
    hash.update(node->op.name());
    for (const std::span<Value* const> values : {node->inputs(), node->outputs()}) {
      for (const Value* value : values) {
        if (value != nullptr) hash.update(concat(short_name(value->dtype()), value->shape()));
      }
    }
  }
  return hash.finish().substr(0, 24);
}

/// Whether the backend runs here, and its times on record, if any are left, are of its device.
bool is_usable(const std::string& backend, const ModelToRun& model, TimeRecords& records,
               Reporter& reporter) {
  const Backends::Entry* entry = model.available.find(backend);
  try {
    require(entry != nullptr, "it is not installed");
    records.check_device(*entry);
    return true;
  } catch (const Error& error) {
    reporter.warn(concat(backend, " has times on record, but cannot run here: ", error.what()));
    return false;
  }
}

/// Those of `names` that have times. With none named, all but the fallback, whose few times are
/// those of odd operators and say little about others of their kind.
std::vector<std::string> candidates(std::vector<std::string> names, const ModelToRun& model,
                                    TimeRecords& records, Reporter& reporter) {
  if (names.empty()) {
    for (const Backends::Entry& entry : model.available.all()) names.push_back(entry.name);
    names.pop_back();
  }
  const auto drop_unknown = [&] {
    const ExecTimes times = under_our_names(records.times);
    std::erase_if(names, [&](const std::string& name) { return !times.knows(name); });
  };
  drop_unknown();
  std::erase_if(names,
                [&](const auto& name) { return !is_usable(name, model, records, reporter); });
  drop_unknown();
  return names;
}

std::string summary(const Verdict& verdict) {
  if (verdict.milliseconds.empty()) return "auto: by the times on record, no other plan comes near";
  std::vector<std::string> times;
  times.reserve(verdict.milliseconds.size());
  for (const auto& [plan, ms] : verdict.milliseconds) {
    times.push_back(concat(plan, ' ', with_decimals(ms, 3), " ms"));
  }
  return "auto: whole runs took " + join(times);
}

/// Returns whether there was anything to race.
bool race(const ModelToRun& model, std::span<const TensorView> inputs, TimeRecords& records,
          Reporter& reporter) {
  const std::vector<std::string> names = candidates({}, model, records, reporter);
  const CostModel costs = costs_from(records, model);
  if (names.empty() || names == std::vector{costs.host}) return false;
  reporter.progress("racing plans", 0, 1);
  const Verdict verdict = choose_plan(model.workload(inputs), costs, names);
  reporter.progress("racing plans", 1, 1);
  if (records.times.verdicts.size() >= kMaxVerdicts) records.times.verdicts.clear();
  records.times.verdicts[verdict_key(model, shapes_of(inputs))] = verdict;
  return true;
}

Schedule by_heft(const ModelToRun& model, TimeRecords& records, Reporter& reporter) {
  std::vector<std::string> names = candidates(model.settings.listed, model, records, reporter);
  const std::string reason = "no backend that runs it has a time for it on record";
  if (names.empty()) {
    reporter.warn(concat("the scheduler has no times to work from, so it uses ",
                         model.available.entries().front().name,
                         "; `onecc profile MODEL --backends A,B` records them"));
    return {model.available, nullptr, reason};
  }
  return {model.available,
          std::make_shared<HeftPlacer>(costs_from(records, model), std::move(names),
                                       HeftOptions{model.settings.executor}),
          reason};
}

Schedule by_verdict(const ModelToRun& model, const std::vector<Shape>& shapes, TimeRecords& records,
                    Reporter& reporter) {
  if (records.times.series.empty())
    return {model.available, nullptr, "auto: no times are on record"};
  const std::string key = verdict_key(model, shapes);
  if (!records.times.verdicts.contains(key)) {
    return {model.available, nullptr, "auto: no other plan has been tried for this model"};
  }
  const Verdict verdict = records.times.verdicts.at(key);
  std::set<std::string> used = {verdict.backend};
  for (const auto& [number, backend] : verdict.operators) used.insert(backend);
  for (const std::string& backend : used) {
    // Finding another device drops the verdicts.
    if (!is_usable(backend, model, records, reporter) || !records.times.verdicts.contains(key)) {
      return {model.available, nullptr, concat("auto: the best plan on record needs ", backend)};
    }
  }
  const std::string reason = summary(verdict);
  return {model.available.preferring(verdict.backend),
          placer_for(verdict, model.loaded.model, reason), reason};
}

}  // namespace

Schedule schedule_for(const ModelToRun& model, const std::vector<Shape>& shapes, const Step& step,
                      Reporter& reporter) {
  const RunSettings& settings = model.settings;
  if (settings.default_backend || settings.rules) {
    return {model.backends, settings.rules,
            settings.default_backend ? settings.default_backend->reason : "no setting places it"};
  }
  TimeRecords records(step, reporter);
  return settings.use_scheduler ? by_heft(model, records, reporter)
                                : by_verdict(model, shapes, records, reporter);
}

void record_times(const ModelToRun& model, std::span<const TensorView> inputs, const Step& step,
                  Reporter& reporter) {
  std::vector<std::string> names = model.working_backends();
  if (model.settings.listed.empty() && names.size() > 1) names.pop_back();
  TimeRecords records(step, reporter);
  std::vector<ExecTimes::Sample> samples;
  for (size_t i = 0; i < names.size(); ++i) {
    reporter.progress("measuring " + names[i], i, names.size());
    const Backends::Entry& backend = *model.available.find(names[i]);
    records.check_device(backend);
    records.times.devices[backend.name] = backend.backend->identity();
    const std::vector measured = measure_operators(model.workload(inputs), backend.name);
    const auto own = std::ranges::count_if(measured, [&](const ExecTimes::Sample& sample) {
      return sample.backend == backend.name && !sample.key.form.empty();
    });
    reporter.info(
        concat("measured ", own, own == 1 ? " operator on " : " operators on ", backend.name));
    samples.insert(samples.end(), measured.begin(), measured.end());
  }
  records.times.record(samples, model.conditions());
  race(model, inputs, records, reporter);
  if (!records.save())
    fail_as(ErrorKind::kUnavailable, "the times are not recorded: ", kTimesFile,
            " changed, or served models ran, during the measurement");
}

void race_unless_known(const ModelToRun& model, std::span<const TensorView> inputs,
                       const Step& step, Reporter& reporter) {
  TimeRecords records(step, reporter);
  if (records.times.series.empty()) return;
  if (records.times.verdicts.contains(verdict_key(model, shapes_of(inputs)))) return;
  if (race(model, inputs, records, reporter)) records.save();
}

CostModel cost_model(const ModelToRun& model, const Step& step, Reporter& reporter) {
  return costs_from(TimeRecords(step, reporter), model);
}

std::vector<Shape> shapes_of(std::span<const TensorView> tensors) {
  std::vector<Shape> shapes;
  shapes.reserve(tensors.size());
  for (const TensorView& tensor : tensors) shapes.push_back(tensor.type().shape);
  return shapes;
}

}  // namespace oned
