#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/tuning.hpp"
#include "report/xml.hpp"

namespace clpipe {
namespace {

/// A plot whose height is the logarithm of the time, and whose width is shared among `columns`.
class TimePanel {
public:
    static constexpr double height = 150;
    /// With its title and its labels.
    static constexpr double full_height = height + 70;

    struct Place {
        double left;
        double top;
        double width;
    };

    TimePanel(std::string& svg, Place place, size_t columns, double fastest, double slowest)
        : svg_(svg),
          place_(place),
          columns_(static_cast<double>(columns)),
          fastest_(fastest),
          slowest_(slowest) {}

    double x(size_t column) const {
        return place_.left + place_.width * (static_cast<double>(column) + 0.5) / columns_;
    }
    double y(double seconds) const {
        return place_.top +
               height * std::log(slowest_ / std::max(seconds, fastest_)) / std::log(slowest_ / fastest_);
    }

    void frame(const std::string& title) {
        text(place_.left, place_.top - 18, "title", title);
        for (const double share : {0.0, 0.5, 1.0}) {
            const double seconds = fastest_ * std::pow(slowest_ / fastest_, share);
            line(place_.left, y(seconds), place_.left + place_.width, y(seconds), "grid");
            text(place_.left - 6, y(seconds) + 4, "time", duration_text(seconds));
        }
    }
    void label(size_t column, const std::string& words) {
        text(x(column), place_.top + height + 18, "label", words);
    }
    void dot(double left, double top, const char* style) {
        svg_ +=
            fmt::format("<circle class=\"{}\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2.5\"/>\n", style, left, top);
    }
    void line(double x1, double y1, double x2, double y2, const char* style) {
        svg_ +=
            fmt::format("<path class=\"{}\" d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\"/>\n", style, x1, y1, x2, y2);
    }

private:
    void text(double left, double top, const char* style, const std::string& words) {
        svg_ += fmt::format("<text class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\">{}</text>\n", style, left, top,
                            xml_text(words));
    }

    std::string& svg_;
    Place place_;
    double columns_;
    double fastest_;
    double slowest_;
};

void draw_search(const Tuning& tuning, TimePanel panel, double top) {
    // More dots than this would only hide each other.
    constexpr size_t most_dots = 4000;
    const std::vector<Attempt>& attempts = tuning.attempts;
    panel.frame(fmt::format("The search on {}. The line is the best so far, and red dots failed.",
                            tuning.device.name));
    const size_t stride = divide_up(attempts.size(), most_dots);
    for (size_t i = 0; i < attempts.size(); i += stride) {
        const bool passed = attempts[i].passed();
        panel.dot(panel.x(i), passed ? panel.y(attempts[i].time.median) : top - 8,
                  passed ? "tried" : "failed");
    }
    std::optional<size_t> best;
    const auto level = [&](size_t i) { return panel.y(attempts[i].time.median); };
    for (size_t i = 0; i < attempts.size(); ++i) {
        if (!attempts[i].passed() || (best && !is_better(attempts[i], attempts[*best]))) continue;
        if (best) panel.line(panel.x(*best), level(*best), panel.x(i), level(*best), "best");
        if (best) panel.line(panel.x(i), level(*best), panel.x(i), level(i), "best");
        best = i;
    }
    if (best) panel.line(panel.x(*best), level(*best), panel.x(attempts.size() - 1), level(*best), "best");
    for (size_t i = 0; i < attempts.size(); i += divide_up(attempts.size(), 10))
        panel.label(i, std::to_string(i + 1));
}

/// By the index of a value.
using TimesByValue = std::map<uint64_t, std::vector<double>>;

/// For each value, a bar over all its times with a mark at their median, and a line through the best of each.
void draw_effect(const ParamAxis& axis, const TimesByValue& times, TimePanel panel) {
    constexpr size_t most_labels = 6;
    panel.frame(axis.name.text);
    size_t column = 0;
    double earlier = 0;
    for (const auto& [index, seconds] : times) {
        const double x = panel.x(column);
        const double best = panel.y(std::ranges::min(seconds));
        const double median = panel.y(summarise(seconds).median);
        panel.line(x, panel.y(std::ranges::max(seconds)), x, best, "range");
        panel.line(x - 6, median, x + 6, median, "median");
        if (column > 0) panel.line(panel.x(column - 1), earlier, x, best, "best");
        panel.dot(x, best, "least");
        if (column % divide_up(times.size(), most_labels) == 0)
            panel.label(column, to_string(axis.values[index]));
        earlier = best;
        ++column;
    }
}

constexpr std::string_view picture_style =
    "text{font:11px sans-serif;fill:#333} .title{font-size:13px;font-weight:bold} .time{text-anchor:end} "
    ".label{text-anchor:middle} path{fill:none} .grid{stroke:#ddd} .best{stroke:#0a6ebd;stroke-width:1.5} "
    ".range{stroke:#c9d6e2;stroke-width:6} .median{stroke:#333} .tried{fill:#789;fill-opacity:.6} "
    ".least{fill:#0a6ebd} .failed{fill:#c0392b}";

}  // namespace

std::string tuning_picture(const Tuning& tuning) {
    constexpr double width = 900;
    constexpr double margin = 70;
    constexpr double first_top = 40;
    constexpr size_t across = 3;
    const std::vector<ParamAxis>& axes = tuning.space.axes;
    std::vector<TimesByValue> times(axes.size());
    std::vector<double> all;
    for (const Attempt& each : tuning.attempts) {
        if (!each.passed()) continue;
        const Shape index = unflatten(each.number, extents_of(axes));
        for (size_t k = 0; k < axes.size(); ++k) times[k][index[k]].push_back(each.time.median);
        all.push_back(each.time.median);
    }
    const double fastest = all.empty() ? 1e-3 : std::max(std::ranges::min(all), 1e-9);
    const double slowest = std::max(all.empty() ? 0 : std::ranges::max(all), 1.1 * fastest);

    std::string svg;
    const TimePanel::Place search{margin, first_top, width - margin - 20};
    if (!tuning.attempts.empty())
        draw_search(tuning, TimePanel(svg, search, tuning.attempts.size(), fastest, slowest), first_top);
    size_t drawn = 0;
    const auto top_of = [&](size_t row) {
        return first_top + TimePanel::full_height * static_cast<double>(row + 1);
    };
    for (size_t k = 0; k < axes.size(); ++k) {
        if (axes[k].values.size() == 1 || times[k].empty()) continue;
        const TimePanel::Place place{margin + width / across * static_cast<double>(drawn % across),
                                     top_of(drawn / across), width / across - margin - 20};
        draw_effect(axes[k], times[k], TimePanel(svg, place, times[k].size(), fastest, slowest));
        ++drawn;
    }
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\">\n"
        "<style>{2}</style>\n<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{3}</svg>\n",
        width, top_of(divide_up(drawn, across)) - first_top, picture_style, svg);
}

}  // namespace clpipe
