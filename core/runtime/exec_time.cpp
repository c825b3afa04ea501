#include "core/runtime/exec_time.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

#include "core/base/lines.h"

namespace oned {
namespace {

constexpr int kRememberedSamples = 8;
/// Past this a backend's forms start anew, which keeps the file quick to read.
constexpr size_t kMaxForms = 20'000;

bool is_unsupported(const ExecTimes::Series& series) {
  return std::ranges::any_of(series, [](const auto& point) {
    return point.second.microseconds >= ExecTimes::kUnsupported;
  });
}

/// As ONE does it, in whole microseconds.
double interpolate(const ExecTimes::Series& series, uint32_t size) {
  auto upper = series.lower_bound(size);
  if (upper != series.end() && upper->first == size) return upper->second.microseconds;
  if (series.size() == 1) return series.begin()->second.microseconds;
  if (upper == series.begin()) ++upper;
  if (upper == series.end()) --upper;
  const auto lower = std::prev(upper);
  const double x0 = lower->first, y0 = std::round(lower->second.microseconds);
  const double x1 = upper->first, y1 = std::round(upper->second.microseconds);
  const double time = y0 + std::trunc((size - x0) * (y1 - y0) / (x1 - x0));
  return time < 0 && size > x1 ? y0 : std::max(time, 1.0);
}

std::string form_under(const OperatorKey& key, const std::string& conditions) {
  return key.form + " @ " + conditions;
}

}  // namespace

void ExecTimes::Mean::add(double sample) {
  ++samples;
  microseconds += (sample - microseconds) / std::min(samples, kRememberedSamples);
}

bool ExecTimes::knows(const std::string& backend) const {
  const auto first = series.lower_bound({backend});
  return first != series.end() && first->first.backend == backend;
}

std::optional<double> ExecTimes::microseconds(const std::string& backend, const OperatorKey& key,
                                              const std::string& conditions) const {
  if (const auto own = forms.find(backend); own != forms.end()) {
    const auto found = own->second.find(form_under(key, conditions));
    if (found != own->second.end()) return found->second.microseconds;
  }
  const auto found = series.find({backend, key.name, key.is_quantized});
  if (found == series.end() || found->second.empty() || is_unsupported(found->second)) {
    return std::nullopt;
  }
  return interpolate(found->second, key.size);
}

void ExecTimes::record(std::span<const Sample> samples, const std::string& conditions) {
  struct Sum {
    double total = 0;
    int count = 0;
  };
  std::map<std::pair<Subject, uint32_t>, Sum> by_size;
  std::map<std::pair<std::string, std::string>, Sum> by_form;
  for (const auto& [backend, key, time] : samples) {
    const auto add = [time = std::min<double>(time, kUnsupported - 1)](Sum& sum) {
      sum = {sum.total + time, sum.count + 1};
    };
    add(by_size[{{backend, key.name, key.is_quantized}, key.size}]);
    if (!key.form.empty()) add(by_form[{backend, form_under(key, conditions)}]);
  }
  for (const auto& [place, sum] : by_size) {
    Series& points = series[place.first];
    if (!is_unsupported(points)) points[place.second].add(sum.total / sum.count);
  }
  std::erase_if(forms, [](const auto& entry) { return entry.second.size() > kMaxForms; });
  for (const auto& [place, sum] : by_form)
    forms[place.first][place.second].add(sum.total / sum.count);
}

void ExecTimes::forget(const std::string& backend) {
  std::erase_if(series, [&](const auto& entry) {
    return entry.first.backend == backend || entry.first.name == backend;
  });
  forms.erase(backend);
  devices.erase(backend);
  verdicts.clear();
}

OperatorKey copy_key(const std::string& to, int64_t bytes) {
  const int64_t size = std::min<int64_t>(2 * bytes, std::numeric_limits<uint32_t>::max());
  return {.name = to, .size = static_cast<uint32_t>(size)};
}

std::string host_identity() {
  std::ifstream info("/proc/cpuinfo");
  std::string identity;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    // Arm's cores have numbers in place of a name.
    for (const char* field : {"model name", "CPU implementer", "CPU part"}) {
      if (line.starts_with(field)) identity += line.substr(line.find(':') + 1);
    }
  }
  return std::string(trim(identity));
}

}  // namespace oned
