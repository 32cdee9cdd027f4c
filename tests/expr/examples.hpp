#pragma once

#include <initializer_list>
#include <string>

#include "support/catch.hpp"
#include "support/expr_world.hpp"

namespace clpipe::test {

struct Example {
    const char* text;
    const char* expected;
};

inline void check_values(std::initializer_list<Example> examples) {
    for (const Example& example : examples) {
        INFO(example.text);
        CHECK(to_string(ExprWorld().value(example.text)) == example.expected);
    }
}

/// Each must fail with `expected` somewhere in "column code: message; remarks".
inline void check_errors(std::initializer_list<Example> examples) {
    for (const Example& example : examples) {
        std::string said = "no failure";
        try {
            ExprWorld().value(example.text);
        } catch (const Failure& failure) {
            const Diagnostic& problem = failure.diagnostic();
            said = std::to_string(problem.span.column()) + " " + code_of(problem) + ": " + problem.message;
            for (const Remark& remark : problem.remarks) said += "; " + remark.message;
        }
        INFO(example.text << " gave " << said);
        CHECK(contains(said, example.expected));
    }
}

}  // namespace clpipe::test
