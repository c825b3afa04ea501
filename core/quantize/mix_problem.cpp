#include "core/quantize/mix_problem.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <tuple>

namespace oned {
namespace {

using Mix = MixProblem::Mix;

double link_cost(const MixProblem& problem, const MixProblem::Link& link, const Mix& mix) {
  const auto bit_of = [&](int unit) { return 1U << problem.units[unit][mix[unit]].type; };
  unsigned types = bit_of(link.writer);
  for (const int reader : link.readers) types |= bit_of(reader);
  return link.conversion_cost * (std::popcount(types) - 1);
}

/// Lowers cost + price * error. One unit alone seldom gains enough to pay for two conversions, so
/// a move gives a run of them one precision.
class Descent {
 public:
  explicit Descent(const MixProblem& problem) : problem_(problem), links_of_(problem.units.size()) {
    for (const MixProblem::Link& link : problem.links) {
      links_of_[link.writer].push_back(&link);
      for (const int reader : link.readers) links_of_[reader].push_back(&link);
    }
  }

  void improve(Mix& mix, double price) const {
    for (bool has_gained = true; has_gained;) {
      has_gained = false;
      for (size_t first = 0; first < mix.size(); ++first) {
        for (int precision = 0; precision < std::ssize(problem_.units[first]); ++precision) {
          has_gained = try_runs(mix, first, precision, price) || has_gained;
        }
      }
    }
  }

 private:
  static constexpr size_t kLongestRun = 24;

  double energy_at(const Mix& mix, size_t unit, double price) const {
    const MixProblem::Choice& choice = problem_.units[unit][mix[unit]];
    double energy = choice.cost + price * choice.error;
    for (const MixProblem::Link* link : links_of_[unit]) energy += link_cost(problem_, *link, mix);
    return energy;
  }

  /// Makes the best move that starts at `first`, if any gains.
  bool try_runs(Mix& mix, size_t first, int precision, double price) const {
    if (mix[first] == precision) return false;
    const size_t end = std::min(first + kLongestRun, mix.size());
    int saved[kLongestRun];
    double gain = 0, best_gain = 0, scale = 0;
    size_t best_end = first;
    for (size_t unit = first; unit < end; ++unit) {
      saved[unit - first] = mix[unit];
      if (mix[unit] == precision || std::isinf(problem_.units[unit][precision].cost)) continue;
      const double before = energy_at(mix, unit, price);
      mix[unit] = precision;
      const double after = energy_at(mix, unit, price);
      gain += before - after;
      scale += before + after;
      if (gain <= best_gain + 1e-9 * scale) continue;  // Rounding must not pass for a gain.
      best_gain = gain;
      best_end = unit + 1;
    }
    for (size_t unit = best_end; unit < end; ++unit) mix[unit] = saved[unit - first];
    return best_end > first;
  }

  const MixProblem& problem_;
  std::vector<std::vector<const MixProblem::Link*>> links_of_;
};

}  // namespace

double MixProblem::cost_of(const Mix& mix) const {
  double cost = 0;
  for (size_t i = 0; i < units.size(); ++i) cost += units[i][mix[i]].cost;
  for (const Link& link : links) cost += link_cost(*this, link, mix);
  return cost;
}

double MixProblem::error_of(const Mix& mix) const {
  double error = 0;
  for (size_t i = 0; i < units.size(); ++i) error += units[i][mix[i]].error;
  return error;
}

Mix MixProblem::uniform(int precision) const {
  Mix mix;
  for (const Unit& unit : units) {
    int next = precision;
    while (std::isinf(unit[next].cost)) next = (next + 1) % static_cast<int>(unit.size());
    mix.push_back(next);
  }
  return mix;
}

std::vector<Mix> MixProblem::frontier() const {
  const int precisions = static_cast<int>(units.front().size());
  std::set<Mix> mixes;
  for (int precision = 0; precision < precisions; ++precision) mixes.insert(uniform(precision));
  const std::vector<Mix> starts(mixes.begin(), mixes.end());

  // From a price at which no error counts, up to one at which that of 16 bits does.
  const Descent descent(*this);
  double price = cost_of(starts.front()) / std::max(error_of(uniform(0)), 1e-12) / 1000;
  for (int step = 0; step < 120; ++step, price *= 1.25) {
    for (Mix mix : starts) {
      descent.improve(mix, price);
      mixes.insert(std::move(mix));
    }
  }

  std::vector<std::tuple<double, double, Mix>> ranked;
  for (const Mix& mix : mixes) {
    if (std::ranges::count(mix, precisions - 1) == std::ssize(mix)) continue;
    ranked.emplace_back(cost_of(mix), error_of(mix), mix);
  }
  std::ranges::sort(ranked);
  std::vector<Mix> best;
  double least_error = INFINITY;
  for (auto& [cost, error, mix] : ranked) {
    if (error >= least_error) continue;
    least_error = error;
    best.push_back(std::move(mix));
  }
  return best;
}

}  // namespace oned
