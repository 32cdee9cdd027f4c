#include "pipeline/walk/loop_values.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <cstring>

namespace clpipe {
namespace {

/// The matches of `pattern` under `folder`, relative to it, with frame2 before frame10.
std::vector<std::string> matching_files(const std::string& folder, const std::string& pattern) {
    std::string escaped;
    for (const char letter : folder)
        escaped += std::strchr("*?[\\", letter) != nullptr ? std::string{'\\', letter} : std::string{letter};
    glob_t matches{};
    glob((escaped + pattern).c_str(), GLOB_MARK | GLOB_BRACE | GLOB_NOSORT, nullptr, &matches);
    std::vector<std::string> files;
    for (const std::string_view path : std::span(matches.gl_pathv, matches.gl_pathc)) {
        if (!path.ends_with('/')) files.emplace_back(path.substr(folder.size()));
    }
    globfree(&matches);
    std::sort(files.begin(), files.end(), [](const std::string& a, const std::string& b) {
        return strverscmp(a.c_str(), b.c_str()) < 0;
    });
    return files;
}

}  // namespace

LoopValues::LoopValues(const ForStep& loop, HostState& state) {
    std::visit([&](const auto& form) { take(form, state); }, loop.over);
}

void LoopValues::take(const ForDecl::Counted& range, HostState& state) {
    std::array<Int, 3> numbers{0, 0, 1};
    size_t next = range.arguments.size() == 1 ? 1 : 0;
    bool known = true;
    for (const Expr& argument : range.arguments) {
        const Value value = evaluate(argument, state);
        known = known && value.known();
        numbers[next++] = value.known() ? to_integer(value, argument->span) : 1;
    }
    const auto [first, end, step] = numbers;
    if (step == 0) {
        fail(error("invalid-value", range.arguments[2]->span, "a range with a step of 0 never ends")
                 .help("use a step above or below 0"));
    }
    if (!known) return;
    first_ = first;
    step_ = step;
    const Int passes = (end - first + step + (step > 0 ? -1 : 1)) / step;
    count_ = static_cast<uint64_t>(std::clamp<Int>(passes, 0, max_int));
}

void LoopValues::take(const ForDecl::Listed& values, HostState& state) {
    const Value list = evaluate(values.list, state);
    if (std::holds_alternative<Unknown>(list.data)) return;
    if (list.parts() == nullptr) {
        fail(error("wrong-type", values.list->span,
                   fmt::format("`for` needs a list, but this is {}", to_string(list)))
                 .help("write range(n), a list such as [1, 2, 4], or files(\"*.png\")"));
    }
    listed_ = list.parts()->items;
    count_ = listed_.size();
}

void LoopValues::take(const ForDecl::Files& files, HostState& state) {
    const Value rendered = render(files.pattern, state);
    if (!rendered.known()) return;
    const Text& pattern = std::get<Text>(rendered.data);
    const bool anchored =
        pattern.from_command_line || pattern.text.starts_with('/') || state.pipeline.folder().empty();
    const std::string folder = anchored ? "" : (state.pipeline.folder() / "").string();
    const bool after_save = state.first_save && *state.first_save < state.step->id;
    const bool more_may_come = after_save && !state.visitor.finish_saves();
    for (std::string& file : matching_files(folder, pattern.text))
        listed_.emplace_back().data = Text{std::move(file), pattern.from_command_line};
    if (!listed_.empty()) count_ = listed_.size();
    if (count_ || more_may_come) return;
    fail(error("no-files", files.pattern.span, fmt::format("no file matches '{}{}'", folder, pattern.text))
             .help("a pattern is relative to the pipeline file, unless it comes from --set"));
}

}  // namespace clpipe
