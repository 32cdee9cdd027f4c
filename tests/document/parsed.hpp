#pragma once

#include <initializer_list>
#include <string>

#include "document/document.hpp"
#include "support/catch.hpp"
#include "support/expr_world.hpp"

namespace clpipe::test {

/// A document that has no mistakes.
inline Document parsed(const std::string& text) {
    Diagnostics diagnostics;
    auto document = parse_document("test.yaml", text, diagnostics);
    REQUIRE(summary(diagnostics).empty());
    return *document;
}

/// The summary of its diagnostics, then their remarks.
inline std::string complaints(const std::string& text) {
    Diagnostics diagnostics;
    parse_document("test.yaml", text, diagnostics);
    std::string said = summary(diagnostics);
    for (const Diagnostic& each : diagnostics.all()) {
        for (const Remark& remark : each.remarks) said += remark.message + "; ";
    }
    return said;
}

struct Mistake {
    std::string text;
    const char* expected;
};

/// Each gives exactly one diagnostic.
inline void check_mistakes(std::initializer_list<Mistake> mistakes) {
    for (const Mistake& mistake : mistakes) {
        const std::string said = complaints(mistake.text);
        INFO(mistake.text.substr(0, 200) << "\ngave " << said);
        CHECK(contains(said, mistake.expected));
        CHECK(said.find('\n') == said.rfind('\n'));
    }
}

inline std::string shown(const Expr& expr) {
    ExprWorld world;
    return to_string(evaluate(bind_expr(expr, world), world));
}

}  // namespace clpipe::test
