#include "report/junit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace clpipe {
namespace {

std::string xml_text(std::string_view text) {
    return replace_all(replace_all(replace_all(printable(text), '&', "&amp;"), '<', "&lt;"), '>', "&gt;");
}

/// A parser would turn a bare tab or line feed in an attribute into a space.
std::string xml_attribute(std::string_view name, std::string_view value) {
    const std::string quoted = replace_all(xml_text(value), '"', "&quot;");
    return fmt::format(" {}=\"{}\"", name, replace_all(replace_all(quoted, '\n', "&#10;"), '\t', "&#9;"));
}

std::string junit_totals(std::span<const JunitCase> cases) {
    const auto count = [&](JunitCase::Result result) {
        return std::count_if(cases.begin(), cases.end(),
                             [&](const auto& each) { return each.result == result; });
    };
    double seconds = 0;
    for (const JunitCase& each : cases) seconds += each.seconds;
    return fmt::format(R"( tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", cases.size(),
                       count(JunitCase::Result::failure), count(JunitCase::Result::error),
                       count(JunitCase::Result::skipped), seconds);
}

std::string junit_result(const JunitCase& test) {
    if (test.result == JunitCase::Result::passed) return {};
    const std::string message = xml_attribute("message", test.message);
    if (test.result == JunitCase::Result::skipped) return fmt::format("      <skipped{}/>\n", message);
    return fmt::format("      <{0}{1}{2}>{3}</{0}>\n",
                       test.result == JunitCase::Result::error ? "error" : "failure",
                       xml_attribute("type", test.type), message, xml_text(test.details));
}

std::string junit_stream(std::string_view element, const std::string& text) {
    return text.empty() ? "" : fmt::format("      <{0}>{1}</{0}>\n", element, xml_text(text));
}

std::string junit_case(const JunitCase& test) {
    return fmt::format("    <testcase{}{}{} time=\"{:.3f}\">\n{}{}{}    </testcase>\n",
                       xml_attribute("classname", test.file), xml_attribute("name", test.name),
                       xml_attribute("file", test.file), test.seconds, junit_result(test),
                       junit_stream("system-out", test.standard_output),
                       junit_stream("system-err", test.standard_error));
}

std::string junit_suite(std::span<const JunitCase> cases, const JunitProperties& properties) {
    std::string xml =
        fmt::format("  <testsuite{}{}>\n", xml_attribute("name", cases[0].file), junit_totals(cases));
    if (!properties.empty()) {
        xml += "    <properties>\n";
        for (const auto& [name, value] : properties) {
            xml += fmt::format("      <property{}{}/>\n", xml_attribute("name", name),
                               xml_attribute("value", value));
        }
        xml += "    </properties>\n";
    }
    for (const JunitCase& each : cases) xml += junit_case(each);
    return xml + "  </testsuite>\n";
}

}  // namespace

std::string junit_xml(const std::vector<JunitCase>& cases, const JunitProperties& properties) {
    std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
    xml += fmt::format("<testsuites name=\"clpipe\"{}>\n", junit_totals(cases));
    for (auto first = cases.begin(); first != cases.end();) {
        const auto last =
            std::find_if(first, cases.end(), [&](const JunitCase& each) { return each.file != first->file; });
        xml += junit_suite(std::span(&*first, last - first), properties);
        first = last;
    }
    return xml + "</testsuites>\n";
}

}  // namespace clpipe
