#include "core/quantize/calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <unordered_map>

#include "core/runtime/session.h"

namespace oned {
namespace {

constexpr float kLargest = std::numeric_limits<float>::max();

float percentile(std::span<const FloatRange> samples, float FloatRange::* end, double percent) {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const FloatRange& range : samples) values.push_back(range.*end);
  std::ranges::sort(values);
  const double position = static_cast<double>(values.size() - 1) * percent / 100;
  const auto below = static_cast<size_t>(position), above = std::min(below + 1, values.size() - 1);
  return static_cast<float>(
      std::lerp(values[below], values[above], position - std::floor(position)));
}

FloatRange hull(std::span<const FloatRange> ranges) {
  FloatRange all = ranges.front();
  for (const FloatRange& range : ranges) {
    all = {std::min(all.min, range.min), std::max(all.max, range.max)};
  }
  return all;
}

FloatRange range_of(const Value& value, std::span<const float> elements) {
  FloatRange range{kLargest, -kLargest};
  for (const float x : elements) {
    if (!std::isfinite(x)) fail("'", value.name, "' holds ", std::isnan(x) ? "NaN" : "infinity");
    if (x == -kLargest) continue;  // Models use it for "nothing", as in a max pool's padding.
    range = {std::min(range.min, x), std::max(range.max, x)};
  }
  return range.min <= range.max ? range : FloatRange{0, 0};
}

/// Runs samples, on any number of threads, and keeps each activation's range in each.
class Recorder {
 public:
  Recorder(const Model& model, const Samples& samples, const Backends& backends, Reporter& reporter)
      : samples_(samples),
        reporter_(reporter),
        program_(std::make_shared<const Program>(model, Backends({backends.entries().back()}),
                                                 ProgramOptions{.observable = true})) {
    for (const Value* value : float_activations(model.main())) ranges_[value].resize(count_);
  }

  /// Takes samples until none is left.
  void work() {
    Session session(program_);
    for (int64_t sample = next_++; sample < first_failed_; sample = next_++) {
      try {
        with_context(samples_.names[sample], [&] { record(session, sample); });
      } catch (const Error& error) {
        const std::lock_guard lock(mutex_);
        if (sample > first_failed_) return;
        first_failed_ = sample;
        failure_ = error;
      }
    }
  }

  /// Throws the error of the earliest sample that failed, whichever thread came first.
  void require_success() const {
    if (failure_) throw Error(*failure_);
  }

  std::span<const FloatRange> ranges(const Value* value) const { return ranges_.at(value); }

 private:
  void record(Session& session, int64_t sample) {
    std::unique_lock lock(mutex_);
    const std::vector<Tensor> inputs = samples_.read(sample);
    lock.unlock();

    std::vector<TensorType> types(inputs.size());
    std::ranges::transform(inputs, types.begin(), &Tensor::type);
    require_fit(program_->graph(), types);
    session.run(views_of(inputs), [&](const Value& value, const TensorView& elements) {
      const auto found = ranges_.find(&value);
      if (found != ranges_.end()) found->second[sample] = range_of(value, elements.as<float>());
    });

    lock.lock();
    reporter_.progress("calibrating", ++done_, count_);
  }

  const Samples& samples_;
  const int64_t count_ = std::ssize(samples_.names);
  Reporter& reporter_;
  std::shared_ptr<const Program> program_;
  std::unordered_map<const Value*, std::vector<FloatRange>> ranges_;
  std::atomic<int64_t> next_ = 0;
  std::atomic<int64_t> first_failed_ = count_;
  std::mutex mutex_;  // Guards the samples, the reporter and what follows.
  int64_t done_ = 0;
  std::optional<Error> failure_;
};

}  // namespace

FloatRange Percentiles::operator()(std::span<const FloatRange> samples) const {
  return {percentile(samples, &FloatRange::min, min), percentile(samples, &FloatRange::max, max)};
}

FloatRange MovingAverage::operator()(std::span<const FloatRange> samples) const {
  double low = 0, high = 0;
  for (int64_t first = 0; first < std::ssize(samples); first += batch) {
    const FloatRange range =
        hull(samples.subspan(first, std::min(batch, std::ssize(samples) - first)));
    low = std::lerp(low, double{range.min}, first == 0 ? 1 : weight);
    high = std::lerp(high, double{range.max}, first == 0 ? 1 : weight);
  }
  return {static_cast<float>(low), static_cast<float>(high)};
}

std::vector<Value*> float_activations(const Graph& graph) {
  std::vector<Value*> values(graph.inputs().begin(), graph.inputs().end());
  for (const Node& node : graph.nodes()) {
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  }
  std::erase_if(values, [](const Value* value) { return value->dtype() != DType::kFloat32; });
  return values;
}

std::vector<FloatRange> calibrate(const Model& model, const Samples& samples,
                                  const CalibrationOptions& options, const Backends& backends,
                                  Reporter& reporter) {
  require(!samples.names.empty(), "the calibration data has no samples");
  Recorder recorder(model, samples, backends, reporter);
  ThreadPool pool(static_cast<int>(std::min<int64_t>(options.threads, std::ssize(samples.names))));
  pool.run([&](int) { recorder.work(); });
  recorder.require_success();

  std::vector<FloatRange> ranges;
  for (const Value* value : float_activations(model.main())) {
    const auto combine = [&](const auto& mode) { return mode(recorder.ranges(value)); };
    ranges.push_back(std::visit(combine, options.mode));
  }
  return ranges;
}

}  // namespace oned
