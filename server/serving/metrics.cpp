#include "server/serving/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <fstream>

#include "server/serving/serving.h"

namespace oned {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

class Families {
 public:
  void count(const std::string& name, const char* help, const Labels& labels, auto value) {
    add(name, help, MetricType::Counter, labels).counter.value = static_cast<double>(value);
  }

  void gauge(const std::string& name, const char* help, const Labels& labels, auto value) {
    add(name, help, MetricType::Gauge, labels).gauge.value = static_cast<double>(value);
  }

  void histogram(const std::string& name, const char* help, const Labels& labels,
                 const TimeHistogram& times) {
    ClientMetric::Histogram& histogram = add(name, help, MetricType::Histogram, labels).histogram;
    histogram.sample_sum = std::chrono::duration<double>(times.time).count();
    for (size_t i = 0; i < times.counts.size(); ++i) {
      const bool is_last = i == TimeHistogram::kBounds.size();
      histogram.bucket.push_back(
          {histogram.sample_count += times.counts[i],
           is_last ? std::numeric_limits<double>::infinity() : TimeHistogram::kBounds[i]});
    }
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  ClientMetric& add(const std::string& name, const char* help, MetricType type,
                    const Labels& labels) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {name, help, type});
    return family->metric.emplace_back(ClientMetric{labels});
  }

  std::vector<prometheus::MetricFamily> families_;
};

void add_version(Families& all, const ServedVersion& version) {
  const Labels labels = {{"model", version.name}, {"version", concat(version.stored.number)}};
  const ServingStatistics counted = version.lane->statistics();
  uint64_t runs = 0;
  for (const auto& [rows, phases] : counted.per_batch) runs += phases.infer.count;
  all.count("oned_requests_total", "Inference requests that have ended.", labels,
            counted.latency.count + counted.failures.count);
  all.count("oned_runs_total", "Runs of the model. A batch is one.", labels, runs);
  for (const auto& [code, count] : counted.errors) {
    Labels with_code = labels;
    with_code.push_back({"code", std::string(code_name(code))});
    all.count("oned_request_errors_total", "Inference requests that failed.", with_code, count);
  }
  all.histogram("oned_request_seconds", "From a request's arrival to its answer.", labels,
                counted.latency);
  all.histogram("oned_queue_seconds", "From a request's arrival to its run.", labels,
                counted.queue);
  all.gauge("oned_queued_requests", "Requests that wait.", labels, counted.waiting);
  all.gauge("oned_active_runs", "Runs under way.", labels, counted.runs);
  all.gauge("oned_sequences", "Sequences under way.", labels, counted.sequences);
  const std::shared_ptr host = version.lane->host();
  all.gauge("oned_model_memory_bytes", "What a model takes. 0 if it is not loaded.", labels,
            host ? host->bytes() : 0);
}

void add_process(Families& all) {
  size_t pages = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  const auto count_entries = [](const char* folder) {
    std::error_code unreadable;
    return std::ranges::distance(std::filesystem::directory_iterator(folder, unreadable));
  };
  all.gauge("process_resident_memory_bytes", "The daemon's memory, without its workers'.", {},
            resident * sysconf(_SC_PAGESIZE));
  all.gauge("process_open_fds", "The daemon's descriptors.", {}, count_entries("/proc/self/fd"));
  all.gauge("process_threads", "The daemon's threads.", {}, count_entries("/proc/self/task"));
}

}  // namespace

std::string metrics_text(const Serving& serving) {
  Families all;
  const std::shared_ptr models = serving.registry.models();
  for (const auto& [name, model] : *models) {
    for (const auto& [number, version] : model.versions) {
      if (version->lane) add_version(all, *version);
    }
  }
  all.count("oned_stray_requests_total", "Inference requests that reached no model.", {},
            serving.stray_requests.load());
  const JobQueue::Load load = serving.jobs.queue().load();
  all.gauge("oned_jobs", "Compile jobs.", {{"state", "running"}}, load.running);
  all.gauge("oned_jobs", "Compile jobs.", {{"state", "queued"}}, load.queued);
  add_process(all);
  return all.text();
}

}  // namespace oned
