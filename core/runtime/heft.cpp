#include "core/runtime/heft.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace oned {
namespace {

using Slot = HeftSchedule::Slot;
constexpr int kHost = HeftProblem::kHost;
constexpr int kNoJob = -1;
constexpr double kCopyPenalty = 1000;
constexpr double kCopyPenaltyInChain = 2000;

/// When a backend is busy.
class Calendar {
 public:
  double first_gap(double ready, double duration) const {
    auto next = std::ranges::upper_bound(busy_, ready, {}, &Interval::second);
    for (; next != busy_.end() && next->first < ready + duration; ++next) ready = next->second;
    return ready;
  }
  void book(double start, double finish) {
    const Interval interval(start, finish);
    if (start < finish) busy_.insert(std::ranges::upper_bound(busy_, interval), interval);
  }

 private:
  using Interval = std::pair<double, double>;
  std::vector<Interval> busy_;
};

class Heft {
 public:
  Heft(const HeftProblem& problem, const HeftOptions& options)
      : problem_(problem),
        options_(options),
        inputs_(problem.run_times.size()),
        outputs_(problem.run_times.size()),
        slots_(problem.run_times.size()),
        arrivals_(problem.tensors.size(), std::vector<std::optional<double>>(problem.backends)),
        calendars_(problem.backends) {
    for (int index = 0; index < std::ssize(problem.tensors); ++index) {
      const HeftProblem::Tensor& tensor = problem.tensors[index];
      if (tensor.writer != HeftProblem::kInput) outputs_[tensor.writer].push_back(index);
      for (const int reader : tensor.readers) inputs_[reader].push_back(index);
    }
  }

  HeftSchedule schedule() && {
    std::vector<bool> is_placed(slots_.size());
    for (const int first : by_falling_rank()) {
      if (is_placed[first]) continue;
      std::vector<int> chain = {first};
      while (options_.keeps_branches && next_in_chain(chain.back()) != kNoJob) {
        chain.push_back(next_in_chain(chain.back()));
      }
      const std::vector<int> backends = best_backends(chain);
      for (size_t i = 0; i < chain.size(); ++i) {
        slots_[chain[i]] = place(chain[i], backends[i], clock_, Commit::kYes);
        clock_ = std::max(clock_, slots_[chain[i]].finish);
        is_placed[chain[i]] = true;
      }
    }
    for (int tensor = 0; tensor < std::ssize(problem_.tensors); ++tensor) {
      if (!problem_.tensors[tensor].is_output) continue;
      clock_ = std::max(clock_, bring(tensor, kHost, kCopyPenalty, clock_, Commit::kYes));
    }
    return {std::move(slots_), clock_};
  }

 private:
  enum class Commit { kNo, kYes };

  bool overlaps() const { return options_.executor == ExecutorKind::kParallel; }
  double host_factor() const { return options_.penalties && overlaps() ? 2 : 1; }

  double weight(int job) const {
    double count = 0, sum = 0, squares = 0;
    for (const double time : problem_.run_times[job]) {
      if (time == HeftProblem::kRuledOut) continue;
      ++count;
      sum += time;
      squares += time * time;
    }
    const double mean = sum / count, variance = squares / count - mean * mean;
    return options_.penalties && variance >= 1 ? mean * std::sqrt(variance) : mean;
  }

  double mean_copy_time(const HeftProblem::Tensor& tensor) const {
    double sum = 0;
    for (const auto& row : tensor.copy_times) sum = std::accumulate(row.begin(), row.end(), sum);
    return sum / std::max(1, problem_.backends * (problem_.backends - 1));
  }

  /// Ties keep the jobs' order, so that a writer always comes ahead of its readers.
  std::vector<int> by_falling_rank() {
    for (int job = static_cast<int>(slots_.size()); job-- > 0;) {
      double ahead = 0;
      for (const int output : outputs_[job]) {
        const HeftProblem::Tensor& tensor = problem_.tensors[output];
        for (const int reader : tensor.readers) {
          ahead = std::max(ahead, slots_[reader].rank + mean_copy_time(tensor));
        }
      }
      slots_[job].rank = weight(job) + ahead;
    }
    std::vector<int> order(slots_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int job) { return std::pair(-slots_[job].rank, job); });
    return order;
  }

  /// Whether the job reads one tensor, and is alone in that.
  bool is_in_chain(int job) const {
    return inputs_[job].size() == 1 && problem_.tensors[inputs_[job][0]].readers.size() == 1;
  }

  int next_in_chain(int job) const {
    if (outputs_[job].size() != 1) return kNoJob;
    const HeftProblem::Tensor& tensor = problem_.tensors[outputs_[job][0]];
    if (tensor.is_output || tensor.readers.size() != 1) return kNoJob;
    return is_in_chain(tensor.readers[0]) ? tensor.readers[0] : kNoJob;
  }

  Slot source_of(int tensor) const {
    const int writer = problem_.tensors[tensor].writer;
    return writer == HeftProblem::kInput ? Slot() : slots_[writer];
  }

  double copy_time(int tensor, int from, int to, double penalty) const {
    const double time = problem_.tensors[tensor].copy_times[from][to];
    const bool is_penalized = options_.penalties && options_.executor != ExecutorKind::kLinear;
    return time > 0 ? time * host_factor() + (is_penalized ? penalty : 0) : 0;
  }

  /// When the tensor is on the backend. Without overlap, a copy starts at `now`.
  double bring(int tensor, int backend, double penalty, double now, Commit commit) {
    std::optional<double>& known = arrivals_[tensor][backend];
    if (known) return *known;
    const Slot source = source_of(tensor);
    const double time = copy_time(tensor, source.backend, backend, penalty);
    double start = overlaps() ? source.finish : now;
    if (overlaps() && options_.penalties && time > 0) {
      start = calendars_[kHost].first_gap(start, time);
      if (commit == Commit::kYes) calendars_[kHost].book(start, start + time);
    }
    if (commit == Commit::kYes) known = start + time;
    return start + time;
  }

  Slot place(int job, int backend, double now, Commit commit) {
    const double penalty = is_in_chain(job) ? kCopyPenaltyInChain : kCopyPenalty;
    const double time = problem_.run_times[job][backend] * (backend == kHost ? host_factor() : 1);
    double start = overlaps() ? 0 : now;
    for (const int input : inputs_[job]) {
      start = std::max(start, bring(input, backend, penalty, start, commit));
    }
    if (overlaps() && time > 0) start = calendars_[backend].first_gap(start, time);
    if (commit == Commit::kYes) calendars_[backend].book(start, start + time);
    return {slots_[job].rank, backend, start, start + time};
  }

  /// What it will cost that a chain ends on `backend`: the graph's outputs go to the host, and a
  /// branch likely joins the others where it left them.
  double return_time(const std::vector<int>& chain, int backend) const {
    const std::vector<int>& inputs = inputs_[chain.front()];
    const int origin = inputs.empty() ? kHost : source_of(inputs[0]).backend;
    double time = 0;
    for (const int output : outputs_[chain.back()]) {
      if (problem_.tensors[output].is_output) {
        time += copy_time(output, backend, kHost, kCopyPenalty);
      } else if (options_.keeps_branches) {
        time += copy_time(output, backend, origin, kCopyPenalty);
      }
    }
    return time;
  }

  /// The backends on which the chain finishes earliest, by Viterbi's algorithm.
  std::vector<int> best_backends(const std::vector<int>& chain) {
    struct Cell {
      double finish = HeftProblem::kRuledOut;
      int before = 0;
    };
    const int count = problem_.backends;
    std::vector<std::vector<Cell>> table(chain.size(), std::vector<Cell>(count));
    for (size_t i = 0; i < chain.size(); ++i) {
      for (int before = 0; before < (i == 0 ? 1 : count); ++before) {
        const double now = i == 0 ? clock_ : table[i - 1][before].finish;
        if (now == HeftProblem::kRuledOut) continue;
        if (i > 0) slots_[chain[i - 1]] = {slots_[chain[i - 1]].rank, before, now, now};
        for (int backend = 0; backend < count; ++backend) {
          if (problem_.run_times[chain[i]][backend] == HeftProblem::kRuledOut) continue;
          const double finish = place(chain[i], backend, now, Commit::kNo).finish;
          if (finish < table[i][backend].finish) table[i][backend] = {finish, before};
        }
      }
    }
    for (int backend = 0; backend < count; ++backend) {
      table.back()[backend].finish += return_time(chain, backend);
    }
    std::vector<int> backends(chain.size());
    backends.back() =
        std::ranges::min_element(table.back(), {}, &Cell::finish) - table.back().begin();
    for (size_t i = chain.size(); --i > 0;) backends[i - 1] = table[i][backends[i]].before;
    return backends;
  }

  const HeftProblem& problem_;
  HeftOptions options_;
  /// The tensors of each job.
  std::vector<std::vector<int>> inputs_;
  std::vector<std::vector<int>> outputs_;
  std::vector<Slot> slots_;
  /// By tensor, then by backend.
  std::vector<std::vector<std::optional<double>>> arrivals_;
  std::vector<Calendar> calendars_;
  /// When all that is placed has finished.
  double clock_ = 0;
};

}  // namespace

HeftProblem HeftProblem::preferring(int backend) const {
  HeftProblem narrowed = *this;
  for (std::vector<double>& times : narrowed.run_times) {
    const double time = times[backend];
    if (time == kRuledOut) continue;
    std::ranges::fill(times, kRuledOut);
    times[backend] = time;
  }
  return narrowed;
}

HeftSchedule schedule_heft(const HeftProblem& problem, const HeftOptions& options) {
  HeftSchedule best = Heft(problem, options).schedule();
  if (!options.keeps_branches) return best;
  // No single branch may pay for the copies that the whole graph would.
  for (int backend = problem.backends; backend-- > 0;) {
    HeftSchedule single = Heft(problem.preferring(backend), options).schedule();
    if (single.length <= best.length) best = std::move(single);
  }
  return best;
}

}  // namespace oned
