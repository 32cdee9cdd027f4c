#pragma once

#include <optional>
#include <vector>

#include "frontend/clang/unit.hpp"
#include "frontend/lower/syntax.hpp"

namespace clpipe::reflection {

/// The functions of a program, as far as their code can be trusted.
class FunctionLibrary {
public:
    /// `doubtful` holds the functions that the device's compiler may read differently.
    explicit FunctionLibrary(const std::vector<Cursor>& doubtful) {
        for (const Cursor& function : doubtful) functions_[function] = std::nullopt;
    }

    /// Null for a function that is doubtful or cannot be followed.
    const FunctionSyntax* find(const Cursor& definition) {
        const auto [entry, added] = functions_.try_emplace(definition);
        if (added) entry->second = syntax_of(definition);
        return entry->second ? &*entry->second : nullptr;
    }

private:
    CursorMap<std::optional<FunctionSyntax>> functions_;
};

}  // namespace clpipe::reflection
