#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace clpipe {

/// The stable name of a kind of diagnostic, such as `out-of-bounds`. The codes are the headings under
/// docs/diagnostics, and a literal that is not one of them does not compile.
class Code {
public:
    static constexpr auto all = std::to_array<std::string_view>({
#include "diagnostic_codes.inc"
    });

    consteval Code(const char* name) : name_(name) {
        if (!std::binary_search(all.begin(), all.end(), name_)) describe_this_code_in_the_manual();
    }

    /// For a name that a user wrote.
    static std::optional<Code> named(std::string_view name) {
        const auto* found = std::find(all.begin(), all.end(), name);
        return found == all.end() ? std::nullopt : std::optional(Code(found));
    }

    std::string_view name() const {
        return name_;
    }
    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 that the compiler compares with for a pointer.
    auto operator<=>(const Code&) const = default;

private:
    explicit Code(const std::string_view* listed) : name_(*listed) {}
    /// It is not `constexpr`, so the compiler refuses the call and quotes this name.
    static void describe_this_code_in_the_manual() {}

    std::string_view name_;
};

}  // namespace clpipe
