#include "tune/model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace clpipe {
namespace {

constexpr double failed_seconds = std::numeric_limits<double>::infinity();
/// The cost grows with the cube of this.
constexpr size_t most_modelled = 128;
/// The share of the scores' variance that is put down to unsteady timing.
constexpr double timing_noise = 0.01;
/// Before any fit, going from one end of an axis to the other keeps three quarters of the likeness.
constexpr double usual_weight = 0.3;

double dot(const std::vector<double>& a, const std::vector<double>& b, size_t count) {
    return std::transform_reduce(a.data(), a.data() + count, b.data(), 0.0);
}

/// Speeds, with mean 0 and variance 1. Unlike times, they leave the model little to explain among the slow.
std::vector<double> scores_of(const std::vector<double>& seconds) {
    std::vector<double> scores;
    scores.reserve(seconds.size());
    for (const double each : seconds) scores.push_back(seconds[0] / each);
    const auto count = static_cast<double>(scores.size());
    const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
    for (double& score : scores) score -= mean;
    const double deviation = std::max(std::sqrt(dot(scores, scores, scores.size()) / count), 1e-9);
    for (double& score : scores) score /= deviation;
    return scores;
}

double expected_improvement(double gain, double deviation) {
    const double z = gain / deviation;
    return gain * std::erfc(-z / std::numbers::sqrt2) / 2 +
           deviation * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
}

}  // namespace

/// The Cholesky factor L of the points' likenesses, which grows by a row for each point, and the scores
/// solved through it.
class TimeModel::Process {
public:
    explicit Process(const TimeModel& model) : model_(model) {}

    struct Guess {
        double mean = 0;
        double variance = 0;
        std::vector<double> row;
    };

    Guess predict(const Point& point) const {
        std::vector<double> row(points_.size());
        for (size_t i = 0; i < row.size(); ++i)
            row[i] = (model_.likeness(point, points_[i]) - dot(factor_[i], row, i)) / factor_[i][i];
        return {dot(row, solved_, row.size()), std::max(1 - dot(row, row, row.size()), 0.0) + timing_noise,
                row};
    }

    /// With no score, it takes the predicted one.
    void add(const Point& point, std::optional<double> score) {
        Guess guess = predict(point);
        guess.row.push_back(std::sqrt(guess.variance));
        solved_.push_back((score.value_or(guess.mean) - guess.mean) / guess.row.back());
        factor_.push_back(std::move(guess.row));
        points_.push_back(point);
    }

    /// The variance of the scores that suits them best.
    double scale() const {
        return std::max(dot(solved_, solved_, solved_.size()) / static_cast<double>(solved_.size()), 1e-9);
    }

    double log_likelihood() const {
        double sum = -static_cast<double>(solved_.size()) * std::log(scale()) / 2;
        for (const std::vector<double>& row : factor_) sum -= std::log(row.back());
        return sum;
    }

private:
    const TimeModel& model_;
    std::vector<Point> points_;
    std::vector<std::vector<double>> factor_;
    std::vector<double> solved_;
};

TimeModel::TimeModel(std::span<const ParamAxis> axes) {
    for (const ParamAxis& axis : axes) {
        const std::vector<Value>& values = axis.values;
        if (values.size() == 1) continue;
        extents_.push_back(values.size());
        weights_.push_back(usual_weight);
        const bool is_ordered = std::ranges::all_of(values, &Value::is_number);
        stretches_.push_back(is_ordered ? 1 : static_cast<double>(values.size()));
        std::vector<size_t> rising(values.size());
        std::iota(rising.begin(), rising.end(), 0);
        if (is_ordered)
            std::ranges::stable_sort(rising, {}, [&](size_t i) { return to_real(values[i], {}); });
        std::vector<double>& places = places_.emplace_back(values.size());
        for (size_t rank = 1; rank < rising.size(); ++rank)
            places[rising[rank]] = static_cast<double>(rank) / static_cast<double>(rising.size() - 1);
    }
}

void TimeModel::add(uint64_t number, std::optional<double> seconds) {
    // A device's timer may give 0.
    const Sample sample{number, std::max(seconds.value_or(failed_seconds), 1e-9)};
    samples_.insert(std::ranges::upper_bound(samples_, sample.seconds, {}, &Sample::seconds), sample);
}

bool TimeModel::is_ready() const {
    constexpr size_t least_samples = 6;
    return samples_.size() >= least_samples && samples_[1].seconds < failed_seconds;
}

std::vector<uint64_t> TimeModel::best(size_t count) const {
    std::vector<uint64_t> numbers(std::min(count, samples_.size()));
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = samples_[i].number;
    return numbers;
}

TimeModel::Point TimeModel::point_of(uint64_t number) const {
    const Shape index = unflatten(number, extents_);
    Point point(index.size());
    for (size_t axis = 0; axis < index.size(); ++axis) point[axis] = places_[axis][index[axis]];
    return point;
}

double TimeModel::likeness(const Point& a, const Point& b) const {
    double distance = 0;
    for (size_t axis = 0; axis < a.size(); ++axis) {
        const double gap = std::abs(a[axis] - b[axis]);
        distance += weights_[axis] * std::min(gap * stretches_[axis], 1.0);
    }
    return std::exp(-distance);
}

TimeModel::Process TimeModel::condition(const std::vector<Point>& points,
                                        const std::vector<double>& scores) const {
    Process process(*this);
    for (size_t i = 0; i < points.size(); ++i) process.add(points[i], scores[i]);
    return process;
}

/// Doubles or halves each weight if that makes the scores likelier. The prior keeps a few results from
/// deciding that an axis does not matter.
void TimeModel::fit(const std::vector<Point>& points, const std::vector<double>& scores) {
    const auto merit = [&] {
        double prior = 0;
        for (const double weight : weights_) prior -= std::pow(std::log(weight / usual_weight), 2) / 2;
        return condition(points, scores).log_likelihood() + prior;
    };
    double best = merit();
    for (double& weight : weights_) {
        for (const double factor : {2.0, 0.5}) {
            weight *= factor;
            if (const double changed = merit(); changed > best) {
                best = changed;
                break;
            }
            weight /= factor;
        }
    }
}

uint64_t TimeModel::most_promising(const std::vector<uint64_t>& candidates,
                                   const std::vector<uint64_t>& under_way) {
    // Of many samples, the fastest and an even spread of the rest.
    const size_t count = std::min(samples_.size(), most_modelled);
    const size_t half = count / 2;
    std::vector<Point> points;
    std::vector<double> seconds;
    for (size_t i = 0; i < count; ++i) {
        const Sample& sample =
            samples_[i < half ? i : half + (i - half) * (samples_.size() - half) / (count - half)];
        points.push_back(point_of(sample.number));
        seconds.push_back(sample.seconds);
    }
    const std::vector<double> scores = scores_of(seconds);
    if (samples_.size() >= next_fit_) {
        fit(points, scores);
        next_fit_ = samples_.size() + 1 + samples_.size() / 8;
    }
    Process process = condition(points, scores);
    const double scale = process.scale();
    for (const uint64_t number : under_way) process.add(point_of(number), std::nullopt);
    std::vector<double> hopes;
    hopes.reserve(candidates.size());
    for (const uint64_t number : candidates) {
        const Process::Guess guess = process.predict(point_of(number));
        hopes.push_back(expected_improvement(guess.mean - scores[0], std::sqrt(scale * guess.variance)));
    }
    return candidates[std::ranges::max_element(hopes) - hopes.begin()];
}

}  // namespace clpipe
