#include <fmt/format.h>

#include <algorithm>
#include <span>

#include <nlohmann/json.hpp>
#include "base/text.hpp"
#include "report/console.hpp"
#include "report/json.hpp"
#include "report/suite.hpp"
#include "report/xml.hpp"

namespace clpipe {
namespace {

/// A parser would turn a bare tab or line feed in an attribute into a space.
std::string xml_attribute(std::string_view name, std::string_view value) {
    const std::string quoted = replace_all(xml_text(value), '"', "&quot;");
    return fmt::format(" {}=\"{}\"", name, replace_all(replace_all(quoted, '\n', "&#10;"), '\t', "&#9;"));
}

/// The element that says how a case ended; empty for a pass.
std::string_view ending_of(const CaseResult& result) {
    if (result.kind == CaseResult::Kind::passed) return "";
    if (result.kind != CaseResult::Kind::failed) return "skipped";
    return result.outcome.status == ExitStatus::wrong_result ? "failure" : "error";
}

std::string junit_totals(std::span<const CaseResult> results) {
    const auto count = [&](std::string_view ending) {
        return std::ranges::count(results, ending, ending_of);
    };
    double seconds = 0;
    for (const CaseResult& each : results) seconds += each.seconds;
    return fmt::format(R"( tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", results.size(),
                       count("failure"), count("error"), count("skipped"), seconds);
}

std::string junit_ending(const CaseResult& result) {
    if (result.kind == CaseResult::Kind::passed) return {};
    if (result.kind != CaseResult::Kind::failed) {
        const std::string lead =
            result.kind == CaseResult::Kind::expected_failure ? "expected failure: " : "";
        return fmt::format("      <skipped{}/>\n", xml_attribute("message", lead + result.reason));
    }
    const Diagnostics& diagnostics = result.outcome.diagnostics;
    return fmt::format("      <{0}{1}{2}>{3}</{0}>\n", ending_of(result),
                       xml_attribute("type", diagnostics.first_error()->code.name()),
                       xml_attribute("message", result.reason), xml_text(render(diagnostics)));
}

std::string junit_stream(std::string_view element, const std::string& text) {
    return text.empty() ? "" : fmt::format("      <{0}>{1}</{0}>\n", element, xml_text(text));
}

/// Jenkins takes what follows the last dot for the class, and the rest for its package.
std::string class_name(Path file) {
    std::string name;
    for (const Path& part : file.replace_extension().lexically_normal().relative_path()) {
        if (part != "..") name += (name.empty() ? "" : ".") + replace_all(part.string(), '.', "_");
    }
    return name;
}

std::string junit_case(const CaseResult& result, bool names_device) {
    return fmt::format(
        "    <testcase{}{}{} time=\"{:.3f}\">\n{}{}{}    </testcase>\n",
        xml_attribute("classname", class_name(result.file)),
        xml_attribute(
            "name", result.case_name.value_or(result.file.stem()) + (names_device ? result.on_device() : "")),
        xml_attribute("file", result.file.string()), result.seconds, junit_ending(result),
        junit_stream("system-out",
                     result.output + (result.is_unchecked() ? "This case has no check.\n" : "")),
        junit_stream("system-err", result.errors));
}

std::string junit_properties(const DeviceIdentity& device) {
    std::string xml;
    const Json fields = device_json(device);
    for (const auto& field : fields.items()) {
        if (field.value().is_null()) continue;
        xml += fmt::format("      <property{}{}/>\n", xml_attribute("name", "device." + field.key()),
                           xml_attribute("value", field.value().get<std::string>()));
    }
    return "    <properties>\n" + xml + "    </properties>\n";
}

}  // namespace

std::string junit_xml(const std::vector<CaseResult>& results,
                      const std::map<std::string, DeviceIdentity>& devices) {
    // A CI service follows a test by its name, so that has the device only where it must.
    std::map<std::string, size_t> runs;
    for (const CaseResult& each : results) ++runs[each.id()];
    std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
    xml += fmt::format("<testsuites name=\"clpipe\"{}>\n", junit_totals(results));
    for (auto first = results.begin(); first != results.end();) {
        const auto last = std::find_if(first, results.end(), [&](const CaseResult& each) {
            return each.file != first->file || each.device != first->device;
        });
        xml += fmt::format("  <testsuite{}{}>\n",
                           xml_attribute("name", first->file.string() + first->on_device()),
                           junit_totals(std::span(&*first, last - first)));
        if (devices.contains(first->device)) xml += junit_properties(devices.at(first->device));
        for (; first != last; ++first) xml += junit_case(*first, runs[first->id()] > 1);
        xml += "  </testsuite>\n";
    }
    return xml + "</testsuites>\n";
}

}  // namespace clpipe
