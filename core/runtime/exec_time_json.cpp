#include "core/runtime/exec_time_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/digest_of.h"
#include "core/base/error.h"
#include "core/base/read_json.h"

namespace oned {
namespace {

using Json = nlohmann::json;

constexpr int kNotesVersion = 1;
constexpr int kMaxSamples = 1'000'000;

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

const Json::object_t& members(const Json& json, std::string_view what) {
  require(json.is_object(), "expected an object of ", what, ", but found ", json.type_name());
  return json.get_ref<const Json::object_t&>();
}

double bounded(const Json& number, double most, std::string_view what) {
  require(number.is_number(), "a ", what, " must be a number, not ", number.type_name());
  const double value = number.get<double>();
  require(0 <= value && value <= most, "the ", what, " ", number.dump(), " is outside 0 to ",
          std::llround(most));
  return value;
}

uint32_t size_in(const Json& number) { return std::llround(bounded(number, UINT32_MAX, "size")); }
double time_in(const Json& number) { return bounded(number, ExecTimes::kUnsupported, "time"); }

ExecTimes::Series read_series(const Json& pairs) {
  require(pairs.is_array(), "expected a list of [size, time] pairs, but found ", pairs.type_name());
  ExecTimes::Series series;
  for (const Json& pair : pairs) {
    require(pair.is_array() && pair.size() == 2, "each entry must be a pair, [size, time]");
    series[size_in(pair[0])].add(time_in(pair[1]));
  }
  return series;
}

/// A mean is kept to the nanosecond.
Json to_json(const ExecTimes::Mean& mean) {
  return {std::round(mean.microseconds * 1000) / 1000, std::min(mean.samples, kMaxSamples)};
}

ExecTimes::Mean read_mean(const Json& pair) {
  return {time_in(pair.at(0)), static_cast<int>(bounded(pair.at(1), kMaxSamples, "count"))};
}

void read_notes(const Json& notes, std::string_view times_text, ExecTimes& times) {
  const Json& version = notes.at("version");
  require(version.is_number() && version == kNotesVersion, "it is not of version ", kNotesVersion);
  notes.at("host").get_to(times.host);
  notes.at("devices").get_to(times.devices);
  if (notes.at("times_sha256").get<std::string>() != digest_of(times_text)) return;
  for (const Json& entry : notes.at("means")) {
    ExecTimes::Series& series = times.series[{entry.at(0), entry.at(1), entry.at(2)}];
    for (const Json& point : entry.at(3)) series[size_in(point.at(0))] = read_mean(point.at(1));
  }
  for (const auto& [backend, forms] : members(notes.at("forms"), "backends")) {
    for (const auto& [form, mean] : members(forms, "forms")) {
      times.forms[backend][form] = read_mean(mean);
    }
  }
  for (const auto& [key, entry] : members(notes.at("plans"), "plans")) {
    ExecTimes::Verdict& verdict = times.verdicts[key];
    entry.at("backend").get_to(verdict.backend);
    for (const Json& pair : entry.at("operators"))
      verdict.operators[json_integer(pair.at(0))] = pair.at(1);
    entry.at("ms").get_to(verdict.milliseconds);
  }
}

}  // namespace

ExecTimes parse_exec_times(std::string_view text) {
  ExecTimes times;
  read_json<Json>(text, "", [&](const Json& all) {
    for (const auto& backend : members(all, "backends")) {
      with_context(backend.first, [&] {
        for (const auto& op : members(backend.second, "operators")) {
          with_context(op.first, [&] {
            for (const auto& [flag, pairs] : members(op.second, R"("0" and "1")")) {
              require(flag == "0" || flag == "1", R"(the quantized flag must be "0" or "1", not ")",
                      flag, '"');
              times.series[{backend.first, op.first, flag == "1"}] = read_series(pairs);
            }
          });
        }
      });
    }
  });
  std::erase_if(times.series, [](const auto& entry) { return entry.second.empty(); });
  return times;
}

std::string exec_times_text(const ExecTimes& times) {
  Json all = Json::object();
  for (const auto& [subject, series] : times.series) {
    Json& pairs = all[subject.backend][subject.name][subject.is_quantized ? "1" : "0"];
    pairs = Json::array();
    for (const auto& [size, mean] : series) {
      pairs.push_back({size, std::max<int64_t>(std::llround(mean.microseconds), 1)});
    }
  }
  return text_of(all);
}

void parse_exec_time_notes(std::string_view notes, std::string_view times_text, ExecTimes& times) {
  read_json<Json>(notes, "", [&](const Json& all) { read_notes(all, times_text, times); });
}

std::string exec_time_notes_text(const ExecTimes& times, std::string_view times_text) {
  Json means = Json::array(), forms = Json::object(), plans = Json::object();
  for (const auto& [subject, series] : times.series) {
    Json points = Json::array();
    for (const auto& [size, mean] : series) points.push_back({size, to_json(mean)});
    means.push_back({subject.backend, subject.name, subject.is_quantized, std::move(points)});
  }
  for (const auto& [backend, by_form] : times.forms) {
    for (const auto& [form, mean] : by_form) forms[backend][form] = to_json(mean);
  }
  for (const auto& [key, verdict] : times.verdicts) {
    plans[key] = {{"backend", verdict.backend},
                  {"operators", verdict.operators},
                  {"ms", verdict.milliseconds}};
  }
  return text_of({{"version", kNotesVersion},
                  {"host", times.host},
                  {"devices", times.devices},
                  {"times_sha256", digest_of(times_text)},
                  {"means", std::move(means)},
                  {"forms", std::move(forms)},
                  {"plans", std::move(plans)}});
}

}  // namespace oned
