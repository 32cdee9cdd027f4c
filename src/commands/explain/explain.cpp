#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/catalog.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/commands.hpp"

namespace clpipe {
namespace {

/// "CL_INVALID_VALUE" for "CL_INVALID_VALUE (-30)"
std::string topic_name(const CatalogEntry& entry) {
    return std::string(entry.heading.substr(0, entry.heading.find(' ')));
}

/// Its first sentence that says something, on one line.
std::string summary_of(const CatalogEntry& entry) {
    const std::string paragraph = replace_all(entry.text.substr(0, entry.text.find("\n\n")), '\n', " ");
    constexpr size_t shortest = 32;
    const size_t stop = paragraph.find(". ", shortest);
    return stop == std::string::npos ? paragraph : paragraph.substr(0, stop + 1);
}

void list_topics(Report& report) {
    Rows rows;
    Json topics = Json::array();
    for (const CatalogEntry& entry : catalog()) {
        topics.push_back({{"code", topic_name(entry)}, {"summary", summary_of(entry)}});
        if (!entry.heading.starts_with("CL_")) rows.push_back({topic_name(entry), summary_of(entry)});
    }
    std::ranges::sort(rows);
    report.print(table(rows) +
                 "\n`clpipe explain CODE` says more. It also takes an OpenCL error, such as -52 or "
                 "CL_INVALID_KERNEL_ARGS.\n");
    report.set("topics", std::move(topics));
}

/// People paste "error[group-size]:", and drop an error's sign or its prefix.
const CatalogEntry* find_topic(std::string_view topic) {
    if (const size_t open = topic.find('['); open != std::string_view::npos) {
        topic = topic.substr(open + 1, topic.find(']') - open - 1);
    }
    for (const char* prefix : {"", "-", "CL_"}) {
        if (const CatalogEntry* entry = find_in_catalog(prefix + std::string(trimmed(topic)))) return entry;
    }
    return nullptr;
}

[[noreturn]] void fail_unknown_topic(std::string_view topic) {
    std::vector<std::string> names;
    for (const CatalogEntry& entry : catalog()) names.push_back(topic_name(entry));
    Diagnostic unknown =
        error("unknown-code", {},
              fmt::format("'{}' is neither a diagnostic code nor an OpenCL error that clpipe knows", topic));
    fail(unknown.suggest(topic, names).help("`clpipe explain` lists the codes"));
}

}  // namespace

void explain(std::string_view topic, Report& report) {
    if (topic.empty()) return list_topics(report);
    const CatalogEntry* entry = find_topic(topic);
    if (entry == nullptr) fail_unknown_topic(topic);
    report.print(fmt::format("{}\n\n{}\n", entry->heading, entry->text));
    report.set("code", topic_name(*entry));
    report.set("heading", entry->heading);
    report.set("text", entry->text);
}

}  // namespace clpipe
