#include "frontend/clang/vendor_code.hpp"

#include <algorithm>
#include <array>

#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

/// libclang and every driver agree on the macros that start with these, given the profile.
constexpr std::array<std::string_view, 13> agreed_macros{"__OPENCL_",
                                                         "__opencl_c_",
                                                         "__IMAGE_SUPPORT__",
                                                         "__ENDIAN_LITTLE__",
                                                         "__EMBEDDED_PROFILE__",
                                                         "__FAST_RELAXED_MATH__",
                                                         "__cplusplus",
                                                         "__CUDA",
                                                         "__HIP",
                                                         "__has_include",
                                                         "__LINE__",
                                                         "__FILE__",
                                                         "_MSC_VER"};

constexpr std::array<std::string_view, 6> vendor_macros{"_",     "POCL",   "FP_FAST_FMA",
                                                        "LLVM_", "CLANG_", "OCLGRIND"};

bool is_vendor_macro(std::string_view word) {
    const auto starts = [&](std::string_view prefix) { return word.starts_with(prefix); };
    return std::any_of(vendor_macros.begin(), vendor_macros.end(), starts) &&
           std::none_of(agreed_macros.begin(), agreed_macros.end(), starts);
}

/// The vendor macros in conditions, without the source's own, such as include guards.
std::set<std::string, std::less<>> vendor_macros_in(const std::vector<Directive>& directives) {
    std::set<std::string, std::less<>> macros;
    for (const Directive& directive : directives) {
        if (!directive.opens_branch() && !directive.switches_branch()) continue;
        for (const std::string_view word : words_in(directive.operand)) {
            if (is_vendor_macro(word)) macros.emplace(word);
        }
    }
    for (const Directive& directive : directives) {
        if (directive.name == "define") macros.erase(std::string(leading_word(directive.operand)));
    }
    return macros;
}

}  // namespace

VendorCode::VendorCode(const Unit& unit, const std::vector<Cursor>& declarations)
    : text_(unit.source().text) {
    const std::vector<Directive> directives = outline_of(text_).directives;
    affected_ = vendor_macros_in(directives);
    // A macro may be defined before or after those that it uses, so this goes on until nothing is added.
    for (size_t known = 0; known < affected_.size();) {
        known = affected_.size();
        read_directives(directives);
        for (const Cursor& declaration : declarations) {
            const auto range = unit.range(declaration);
            if (declaration.kind() == CXCursor_FunctionDecl || !range || !affects(*range)) continue;
            affected_.insert(declaration.name());
            for (const Cursor& member : declaration.children()) {
                if (member.kind() == CXCursor_EnumConstantDecl) affected_.insert(member.name());
            }
        }
    }
}

bool VendorCode::overlaps(const TextRange& range) const {
    return std::any_of(conditionals_.begin(), conditionals_.end(),
                       [&](const TextRange& each) { return each.overlaps(range); });
}

bool VendorCode::affects(const TextRange& range) const {
    return !affected_.empty() &&
           (overlaps(range) || mentions_affected(text_.substr(range.begin, range.end - range.begin)));
}

void VendorCode::read_directives(const std::vector<Directive>& directives) {
    conditionals_.clear();
    // For each open conditional, where it began to depend on the vendor.
    std::vector<std::optional<uint32_t>> open;
    for (const Directive& directive : directives) {
        if (directive.opens_branch()) open.emplace_back();
        if (directive.name == "define" || directive.name == "undef") {
            const bool inside =
                std::any_of(open.begin(), open.end(), [](const auto& begin) { return begin.has_value(); });
            if (inside || mentions_affected(directive.operand))
                affected_.emplace(leading_word(directive.operand));
        } else if (open.empty()) {
            continue;
        } else if (directive.name == "endif") {
            if (open.back()) conditionals_.push_back({*open.back(), static_cast<uint32_t>(directive.end)});
            open.pop_back();
        } else if ((directive.opens_branch() || directive.switches_branch()) && !open.back() &&
                   mentions_affected(directive.operand)) {
            open.back() = directive.begin;
        }
    }
}

bool VendorCode::mentions_affected(std::string_view text) const {
    const std::vector<std::string_view> words = words_in(text);
    return std::any_of(words.begin(), words.end(),
                       [&](std::string_view word) { return affected_.contains(word); });
}

}  // namespace clpipe::reflection
