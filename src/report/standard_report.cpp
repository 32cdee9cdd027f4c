#include "report/standard_report.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "report/ci_log.hpp"
#include "report/console.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

constexpr size_t most_json_output = size_t{64} << 20U;
constexpr std::string_view erase_line = "\r\x1b[K";

std::string_view variable_text(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool errors_go_to_terminal() {
    return isatty(STDERR_FILENO) != 0 && variable_text("TERM") != "dumb";
}

/// A line that wrapped could not be erased.
std::string fitted_to_terminal(std::string_view line) {
    winsize size{};
    const size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    return printable(printable_line(line).substr(0, columns - 1));
}

}  // namespace

StandardReport::StandardReport(std::string command, ReportStyle style)
    : command_(std::move(command)),
      style_(style),
      fields_(std::make_unique<Json>(Json::object())),
      output_(most_json_output) {
    const auto is_set = [](const char* name) { return !variable_text(name).empty(); };
    if (style.github_annotations || is_set("GITHUB_ACTIONS") || is_set("TF_BUILD") ||
        is_set("TEAMCITY_VERSION"))
        guards_ = {{STDOUT_FILENO, {}}, {STDERR_FILENO, {}}};
}

StandardReport::~StandardReport() = default;

void StandardReport::diagnose(const Diagnostics& diagnostics) {
    if (style_.json) {
        diagnostics_.merge(diagnostics);
    } else {
        write(STDERR_FILENO,
              render(diagnostics, errors_go_to_terminal() && variable_text("NO_COLOR").empty()));
    }
    if (!style_.github_annotations) return;
    // The runner reads commands from both streams, and standard output may be redirected to a file.
    const std::string_view workspace = variable_text("GITHUB_WORKSPACE");
    for (const Diagnostic* each : worth_showing(diagnostics)) {
        write_as_is(STDERR_FILENO, github_annotation(*each, workspace.empty() ? "." : workspace));
    }
}

void StandardReport::print(std::string_view text) {
    if (!style_.json) write(STDOUT_FILENO, text);
}

void StandardReport::output(std::string_view text) {
    if (style_.json) {
        output_.append(text);
    } else {
        write(STDOUT_FILENO, text);
    }
}

void StandardReport::inform(std::string_view text) {
    write(STDERR_FILENO, text);
}

void StandardReport::progress(std::string_view line) {
    if (line == progress_line_ || mid_line_ || !errors_go_to_terminal()) return;
    progress_line_ = line;
    write_to_stream(STDERR_FILENO, std::string(erase_line) + fitted_to_terminal(line));
}

void StandardReport::set(const std::string& field, Json value) {
    if (style_.json) (*fields_)[field] = std::move(value);
}

void StandardReport::write(int stream, std::string_view text) {
    guards_.empty() ? write_as_is(stream, text) : write_as_is(stream, guards_.at(stream).pass(text));
}

void StandardReport::write_as_is(int stream, std::string_view text) {
    if (text.empty() || (stream == STDOUT_FILENO && write_error_ != 0)) return;
    progress("");
    const double start = host_clock();
    const int problem = write_to_stream(stream, text);
    if (stream == STDOUT_FILENO) write_error_ = problem;
    seconds_waited_ += host_clock() - start;
    mid_line_ = !text.ends_with('\n');
}

Json StandardReport::document(ExitStatus status) const {
    Json all = {{"report_version", report_version},
                {"clpipe_version", CLPIPE_VERSION},
                {"command", command_.empty() ? Json() : Json(command_)},
                {"status", status_name(status)},
                {"exit_code", static_cast<int>(status)},
                {"diagnostics", diagnostics_json(diagnostics_)},
                {"not_checked", diagnostics_.unchecked()},
                {"output", output_.text()}};
    all.update(*fields_);
    return all;
}

ExitStatus StandardReport::finish(ExitStatus status) {
    progress("");
    if (style_.json) write(STDOUT_FILENO, json_text(document(status)));
    if (write_error_ == 0) return status;
    if (has_lost_reader()) return ExitStatus::broken;
    const std::string reason = std::generic_category().message(write_error_);
    write(STDERR_FILENO, render(error("cannot-write", {}, "cannot write to standard output: " + reason)));
    return ExitStatus::broken;
}

}  // namespace clpipe
