#pragma once

#include <cerrno>
#include <map>
#include <memory>
#include <string>

#include "report/ci_log.hpp"
#include "report/report.hpp"
#include "report/transcript.hpp"

namespace clpipe {

struct ReportStyle {
    bool json = false;
    bool github_annotations = false;
};

/// The report on the process's own streams: results on standard output, all else on standard error.
class StandardReport : public Report {
public:
    StandardReport(std::string command, ReportStyle style);
    ~StandardReport() override;

    void diagnose(const Diagnostics& diagnostics) override;
    void print(std::string_view text) override;
    void output(std::string_view text) override;
    void inform(std::string_view text) override;
    void progress(std::string_view line) override;
    void set(const std::string& field, Json value) override;
    bool wants_json() const override { return style_.json; }
    double seconds_waited() const override { return seconds_waited_; }
    bool has_lost_reader() const override { return write_error_ == EPIPE; }

    /// Prints the JSON document. Gives `status`, or `broken` if standard output could not be written.
    ExitStatus finish(ExitStatus status);

private:
    void write(int stream, std::string_view text);
    void write_as_is(int stream, std::string_view text);
    Json document(ExitStatus status) const;

    std::string command_;
    ReportStyle style_;
    std::unique_ptr<Json> fields_;
    Diagnostics diagnostics_;
    Transcript output_;
    std::string progress_line_;
    /// The last text did not end its line, so a progress line would overwrite it.
    bool mid_line_ = false;
    int write_error_ = 0;
    double seconds_waited_ = 0;
    /// Empty outside a CI service.
    std::map<int, CommandGuard> guards_;
};

}  // namespace clpipe
