#pragma once

#include <optional>
#include <span>
#include <vector>

#include "document/combinations.hpp"

namespace clpipe {

/// Predicts the times of untried configurations, with how unsure it is of each: a Gaussian process, as in
/// Bayesian optimisation. Two configurations are expected to be alike as far as their values are, and how
/// much each axis matters to that is fitted to the results.
class TimeModel {
public:
    explicit TimeModel(std::span<const ParamAxis> axes);

    /// A failure has no time, and counts as slow.
    void add(uint64_t number, std::optional<double> seconds);
    /// It has enough results to beat a guess.
    bool is_ready() const;
    /// The fastest first.
    std::vector<uint64_t> best(size_t count) const;
    /// The candidate with the greatest expected improvement on the best. What is `under_way` counts as tried,
    /// with the time that is predicted for it, so that picks made together spread out.
    uint64_t most_promising(const std::vector<uint64_t>& candidates, const std::vector<uint64_t>& under_way);

private:
    /// For each axis, from 0 to 1.
    using Point = std::vector<double>;

    struct Sample {
        uint64_t number = 0;
        /// Infinite for a failure.
        double seconds = 0;
    };

    class Process;

    Point point_of(uint64_t number) const;
    double likeness(const Point& a, const Point& b) const;
    Process condition(const std::vector<Point>& points, const std::vector<double>& scores) const;
    void fit(const std::vector<Point>& points, const std::vector<double>& scores);

    /// Axes with one value are left out, which changes no configuration's number.
    Shape extents_;
    /// By axis: where each value lies, in rising order of the values.
    std::vector<std::vector<double>> places_;
    /// By axis: 1 for numbers. Text has no order, so its gaps are stretched until each is as wide as the
    /// axis.
    std::vector<double> stretches_;
    std::vector<double> weights_;
    /// The fastest first.
    std::vector<Sample> samples_;
    size_t next_fit_ = 0;
};

}  // namespace clpipe
