#include "report/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "engine/winners.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

std::string figure_text(const std::optional<double>& figure) {
    if (!figure) return "";
    return std::abs(*figure) >= 1000 && std::abs(*figure) < 1e9 ? fmt::format("{:.0f}", *figure)
                                                                : fmt::format("{:.4g}", *figure);
}

std::string leaders_table(const Tuning& tuning, const std::vector<Attempt>& ranking, const Metrics& metrics) {
    constexpr size_t most_rows = 10;
    const std::vector<ParamAxis>& axes = tuning.space.axes;
    Rows rows{{"rank"}};
    for (const ParamAxis& axis : axes) {
        if (axis.values.size() > 1) rows[0].push_back(axis.name.text);
    }
    rows[0].insert(rows[0].end(), {"time", "spread"});
    for (const std::string& name : metrics.names()) rows[0].push_back(name);
    const std::string alignments(rows[0].size(), 'r');
    for (size_t rank = 0; rank < std::min(ranking.size(), most_rows); ++rank) {
        const Attempt& each = ranking[rank];
        std::vector<std::string>& row = rows.emplace_back(1, std::to_string(each.is_tied ? 1 : rank + 1));
        const std::vector<Param> params = tuning.space.at(each.number);
        for (size_t k = 0; k < axes.size(); ++k) {
            if (axes[k].values.size() > 1) row.push_back(to_string(params[k].value));
        }
        row.insert(row.end(), {duration_text(each.time.median), duration_text(each.time.spread)});
        for (const std::optional<double>& figure : metrics.of(each)) row.push_back(figure_text(figure));
        if (rank < tuning.finalists.size())
            row.emplace_back(each.is_tied ? "tie" : rank > 0 ? "finalist" : "winner");
        if (!each.checked && ranking[0].checked) row.emplace_back("not checked");
    }
    return table(rows, alignments);
}

/// A line for each code, with its first case.
std::string failures_text(const Tuning& tuning) {
    std::map<std::string, std::pair<const Attempt*, uint64_t>> by_code;
    for (const Attempt& each : tuning.attempts) {
        if (!each.passed()) ++by_code.try_emplace(each.code, &each, 0).first->second.second;
    }
    std::string text;
    for (const auto& [code, group] : by_code) {
        const auto& [first, count] = group;
        text += printable_line(fmt::format("left out {} [{}], {}{}: {}", count,
                                           code.empty() ? "skipped" : code, count > 1 ? "such as " : "",
                                           params_text(tuning.space.at(first->number)), first->reason)) +
                "\n";
    }
    return text;
}

std::string verdict_text(const Tuning& tuning, const std::vector<Attempt>& ranking) {
    const Attempt& best = ranking[0];
    std::string text =
        fmt::format("{}: {} in {}", tuning.finalists.empty() ? "best so far" : "best",
                    params_text(tuning.space.at(best.number)), duration_text(best.time.median));
    const auto defaults = std::ranges::find(ranking, tuning.space.defaults, &Attempt::number);
    if (defaults != ranking.end() && defaults != ranking.begin() && !defaults->is_tied &&
        best.time.median > 0)
        text +=
            fmt::format(", {:.2f} times as fast as the defaults", defaults->time.median / best.time.median);
    if (const auto ties = std::ranges::count_if(ranking, &Attempt::is_tied); ties > 0)
        text += fmt::format("; a tie with {}", counted(ties, "other"));
    return printable_line(text) + "\n";
}

Json attempt_with_metrics(const Attempt& attempt, const Space& space, const Metrics& metrics) {
    Json json = attempt_json(attempt, space);
    if (!attempt.passed()) return json;
    json["metrics"] = Json::object();
    const std::vector<std::optional<double>> figures = metrics.of(attempt);
    const std::vector<std::string> names = metrics.names();
    for (size_t i = 0; i < names.size(); ++i) json["metrics"][names[i]] = figures[i];
    return json;
}

/// A spreadsheet would run text that starts like a formula.
std::string csv_text(const std::string& text) {
    const bool is_formula =
        !text.empty() && std::string_view("=+-@\t ").find(text[0]) != std::string_view::npos;
    const std::string cell = (is_formula ? "'" : "") + printable_line(text);
    return cell.find_first_of(",;\"") == std::string::npos ? cell
                                                           : '"' + replace_all(cell, '"', "\"\"") + '"';
}

/// Octal escapes end after three digits, and leave no trigraph, comment or line end.
std::string c_string(std::string_view text) {
    std::string literal = "\"";
    for (const unsigned char c : text) {
        const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
        literal += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
    }
    return literal + '"';
}

std::string macro_lines(std::string_view prefix, const std::vector<Param>& params) {
    std::string lines;
    for (const Param& param : params) {
        const Json value = value_json(param.value);
        const std::string literal = value.is_string()    ? c_string(value.get<std::string>())
                                    : value.is_boolean() ? (value.get<bool>() ? "1" : "0")
                                                         : value.dump();
        lines += fmt::format("#define {}{} {}\n", prefix, param.name.text,
                             literal.starts_with('-') ? "(" + literal + ")" : literal);
    }
    return lines;
}

}  // namespace

std::string tuning_text(const Tuning& tuning, const Metrics& metrics) {
    const std::vector<Attempt> ranking = tuning.ranking();
    const std::string tried = fmt::format(
        "tried {} of {}{}, and {} passed\n", tuning.attempts.size(),
        counted(tuning.space.allowed.size(), "allowed configuration"),
        tuning.reused > 0 ? fmt::format(" ({} from the log)", tuning.reused) : "", ranking.size());
    if (ranking.empty()) return tried + failures_text(tuning);
    return leaders_table(tuning, ranking, metrics) + tried + failures_text(tuning) +
           verdict_text(tuning, ranking);
}

Json attempt_json(const Attempt& attempt, const Space& space) {
    Json json{{"parameters", params_json(space.at(attempt.number))}, {"status", status_name(attempt.status)}};
    if (attempt.passed()) {
        json.update({{"seconds", attempt.time.median},
                     {"spread_seconds", attempt.time.spread},
                     {"runs", attempt.runs},
                     {"checked", attempt.checked}});
    } else {
        json.update({{"code", attempt.code}, {"reason", attempt.reason}});
    }
    return json;
}

Json tuning_json(const Tuning& tuning, const Metrics& metrics) {
    const Space& space = tuning.space;
    const std::vector<Attempt> ranking = tuning.ranking();
    Json json{{"device", device_json(tuning.device)},
              {"problem", params_json(space.problem)},
              {"space", {{"combinations", space.combinations()}, {"allowed", space.allowed.size()}}},
              {"tried", tuning.attempts.size()},
              {"reused", tuning.reused},
              {"best", ranking.empty() ? Json() : attempt_with_metrics(ranking[0], space, metrics)},
              {"finalists", Json::array()},
              {"configurations", Json::array()}};
    for (const Attempt& each : tuning.finalists) {
        json["finalists"].push_back(attempt_with_metrics(each, space, metrics));
        json["finalists"].back()["tied"] = each.is_tied;
    }
    for (const Attempt& each : tuning.attempts)
        json["configurations"].push_back(attempt_with_metrics(each, space, metrics));
    return json;
}

std::string tuning_csv(const Tuning& tuning, const Metrics& metrics) {
    std::string text;
    for (const ParamAxis& axis : tuning.space.axes) text += axis.name.text + ",";
    text += tuning_csv_columns;
    for (const std::string& name : metrics.names()) text += csv_text(name) + ",";
    text += "code,reason\n";
    for (const Attempt& each : tuning.attempts) {
        for (const Param& param : tuning.space.at(each.number)) {
            const std::string value = to_string(param.value);
            text += (std::holds_alternative<Text>(param.value.data) ? csv_text(value) : value) + ",";
        }
        text += status_name(each.status);
        text += each.passed() ? fmt::format(",{},{},{},{},", each.time.median, each.time.spread, each.runs,
                                            each.checked)
                              : ",,,,,";
        for (const std::optional<double>& figure : metrics.of(each))
            text += figure ? fmt::format("{},", *figure) : ",";
        text += csv_text(each.code) + "," + csv_text(each.reason) + "\n";
    }
    return text;
}

std::string winner_header(const Tuning& tuning) {
    return fmt::format("{}{}\n/* What it was tuned for. */\n#define TUNING_DEVICE {}\n{}",
                       winner_header_start,
                       macro_lines("TUNED_", tuning.space.at(tuning.finalists[0].number)),
                       c_string(tuning.device.name), macro_lines("TUNING_FOR_", tuning.space.problem));
}

}  // namespace clpipe
