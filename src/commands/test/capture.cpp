#include "commands/test/capture.hpp"

#include "isolate/channel.hpp"

namespace clpipe {
namespace {

constexpr const char* staged_goldens_field = "staged_goldens";

}  // namespace

void send_goldens(const std::vector<GoldenUpdate>& goldens, Report& report) {
    Json packed = Json::array();
    for (const GoldenUpdate& each : goldens) {
        packed.push_back({each.path.string(), each.staged.string(), pack(each.span), each.differs});
    }
    report.set(staged_goldens_field, std::move(packed));
}

void Capture::set(const std::string& field, Json value) {
    if (field != staged_goldens_field) {
        result_.fields[field] = std::move(value);
        return;
    }
    for (const Json& each : value) {
        result_.goldens.push_back({each[0].get<std::string>(), each[1].get<std::string>(),
                                   unpack_span(each[2]), each[3].get<bool>()});
    }
}

CaseResult Capture::finish(const TestCase& test, ExitStatus status, double seconds) {
    result_.test = &test;
    result_.status = status;
    result_.seconds = seconds;
    result_.standard_output = output_.text();
    result_.standard_error = errors_.text();
    return std::move(result_);
}

}  // namespace clpipe
