#pragma once

#include <string>
#include <utility>

#include "frontend/clang/unit.hpp"
#include "frontend/lower/syntax.hpp"

namespace clpipe::reflection {

/// The functions of a program, as far as their code can be trusted.
class FunctionLibrary {
public:
    /// `doubts` holds the functions that the device's compiler may read differently, with the reasons.
    explicit FunctionLibrary(CursorMap<std::string> doubts) : doubts_(std::move(doubts)) {}

    bool is_doubtful(const Cursor& definition) const { return doubts_.contains(definition); }

    const FunctionSyntax& find(const Cursor& definition) {
        const auto [entry, added] = functions_.try_emplace(definition);
        if (added && is_doubtful(definition)) entry->second.obstacle = doubts_.at(definition);
        if (added && !is_doubtful(definition)) entry->second = syntax_of(definition);
        return entry->second;
    }

private:
    CursorMap<std::string> doubts_;
    CursorMap<FunctionSyntax> functions_;
};

}  // namespace clpipe::reflection
