#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "frontend/clang/stages.hpp"
#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

/// Follows the calls from one kernel, through the functions that the device compiles as libclang does.
class CallWalker {
public:
    CallWalker(const Unit& unit, const CursorMap<std::string>& doubts) : unit_(unit), doubts_(doubts) {}

    std::optional<Name> recursion;
    std::vector<Cursor> calls_without_body;

    void walk(const Cursor& function) {
        constexpr size_t max_depth = 200;
        if (doubts_.contains(function) || open_.size() == max_depth || !seen_.insert(function).second) return;
        open_.insert(function);
        for (const Cursor& call : function.descendants()) {
            if (call.kind() != CXCursor_CallExpr || call.referenced().kind() != CXCursor_FunctionDecl)
                continue;
            const Cursor callee = call.referenced().definition();
            if (callee.is_null()) {
                // Built-in functions are not among the doubts.
                if (doubts_.contains(call.referenced())) calls_without_body.push_back(call);
            } else if (!open_.contains(callee)) {
                walk(callee);
            } else if (!recursion) {
                recursion = {call.name(), unit_.name_span(call)};
            }
        }
        open_.erase(function);
    }

private:
    const Unit& unit_;
    const CursorMap<std::string>& doubts_;
    std::unordered_set<Cursor, CursorHash> seen_;
    std::unordered_set<Cursor, CursorHash> open_;
};

/// A source may declare a function that the driver's own library has, or define it in a branch that only the
/// driver takes.
bool may_come_from_driver(const Unit& unit, const Cursor& declaration) {
    const std::string name = declaration.name();
    const auto is_attribute = [](const Cursor& child) { return child.kind() >= CXCursor_FirstAttr; };
    const auto defines_it = [&](const TextRange& range) {
        const auto words =
            words_in(std::string_view(unit.source().text).substr(range.begin, range.end - range.begin));
        return std::ranges::count(words, name) > 0;
    };
    return name == "printf" || starts_with_any(name, {"_", "amd_", "arm_", "intel_", "llvm", "qcom_"}) ||
           std::ranges::any_of(declaration.children(), is_attribute) ||
           std::ranges::any_of(unit.skipped_ranges(), defines_it);
}

}  // namespace

void find_faults_in_calls(const Unit& unit, const std::vector<Cursor>& kernels,
                          const CursorMap<std::string>& doubts, ProgramInfo& program) {
    std::unordered_set<std::string> reported;
    for (size_t i = 0; i < kernels.size(); ++i) {
        CallWalker walker(unit, doubts);
        walker.walk(kernels[i]);
        program.kernels[i].recursion = walker.recursion;
        for (const Cursor& call : walker.calls_without_body) {
            if (!reported.insert(call.name()).second || may_come_from_driver(unit, call.referenced()))
                continue;
            program.errors.push_back(
                error("undefined-function", unit.name_span(call),
                      fmt::format("'{}' is called, but no source defines it", call.name()))
                    .note("it is only declared", unit.name_span(call.referenced()))
                    .help("add the file that defines it to `source` in this entry of `kernels`, or "
                          "`#include` it"));
        }
    }
}

}  // namespace clpipe::reflection
