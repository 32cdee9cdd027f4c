// Arrays and their differences as text.

#include <fmt/format.h>

#include <cmath>

#include "base/words.hpp"
#include "data/compare.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// "grid[3, 4].mass", counted in the whole resource.
std::string place_in(const std::string& name, const Region& region, const Mismatch& mismatch) {
    Shape extents;
    for (const Range& range : region.ranges) extents.push_back(range.size());
    Shape index = unflatten(mismatch.element, extents);
    for (size_t axis = 0; axis < index.size(); ++axis) index[axis] += region.ranges[axis].begin;
    // A field of each element is named like "particles.pos".
    std::string place = name;
    return place.insert(std::min(name.find_first_of(".["), name.size()),
                        index.empty() ? "" : to_string(index)) +
           mismatch.member;
}

std::string error_sizes(const Mismatch& mismatch) {
    const auto* got = std::get_if<Int>(&mismatch.got.data);
    if (got == nullptr && !mismatch.ulp) return "";
    std::vector<std::string> sizes;
    if (got != nullptr) {
        const Int gap = *got - std::get<Int>(mismatch.wanted.data);
        sizes.push_back("abs " + to_string(gap < 0 ? -gap : gap));
    } else {
        sizes.push_back(fmt::format("abs {:.3g}", mismatch.absolute));
    }
    if (std::isfinite(mismatch.relative)) sizes.push_back(fmt::format("rel {:.3g}", mismatch.relative));
    if (mismatch.ulp) sizes.push_back(fmt::format("{} ulp", *mismatch.ulp));
    return fmt::format(" (error: {})", fmt::join(sizes, ", "));
}

std::string describe_element(const std::string& name, const Region& region, const Mismatch& mismatch) {
    return fmt::format("{} is {}, expected {}{}", place_in(name, region, mismatch), to_string(mismatch.got),
                       to_string(mismatch.wanted), error_sizes(mismatch));
}

std::vector<std::string> tolerance_terms(const Tolerance& tolerance) {
    std::vector<std::string> terms;
    if (tolerance.abs != 0) terms.push_back(fmt::format("abs {}", tolerance.abs));
    if (tolerance.rel != 0) terms.push_back(fmt::format("rel {}", tolerance.rel));
    if (tolerance.ulp != 0) terms.push_back(fmt::format("{} ulp", tolerance.ulp));
    if (tolerance.mismatches != 0) terms.push_back(counted(tolerance.mismatches, "failing element"));
    if (tolerance.psnr) terms.push_back(fmt::format("a PSNR of at least {} dB", *tolerance.psnr));
    return terms;
}

std::string advice_on(const Mismatch& worst, bool is_exact) {
    constexpr double rounding_error = 1e-3;
    const bool is_real = std::holds_alternative<double>(worst.got.data);
    if (is_real && std::isnan(to_real(worst.got, {})))
        return "--check-nan finds the step that first made a NaN";
    if (is_real && !worst.ulp) return "no tolerance covers a NaN or an infinity on one side only";
    if (!is_real || worst.relative > rounding_error) return "";
    return is_exact ? "if this is only rounding, allow it with `ulp`, `rel` or `abs`"
                    : "if this is only rounding, raise the tolerance";
}

/// Lays an array out as NumPy does.
class ArrayPrinter {
public:
    explicit ArrayPrinter(const HostArray& array)
        : array_(array),
          shape_(array.layout.shape),
          is_large_(saturating_multiply(array.layout.count(), leaf_count(*array.layout.type)) > most_values) {
    }

    std::string text() {
        // The first pass finds the width that lines the columns up.
        if (shape_.size() > 1) part(0, 0);
        return part(0, 0);
    }

private:
    static constexpr uint64_t most_values = 1000;
    static constexpr uint64_t edge_items = 3;
    static constexpr size_t line_width = 100;

    std::string element(uint64_t flat) {
        const std::string value = to_string(load(array_.layout.type, array_.element(flat)));
        if (shape_.size() > 1 && array_.layout.type->kind == TypeInfo::Kind::scalar)
            width_ = std::max(width_, value.size());
        return fmt::format("{:>{}}", value, width_);
    }

    /// `outer` is the flat index over the axes before `axis`.
    std::string part(size_t axis, uint64_t outer) {
        if (axis == shape_.size()) return element(outer);
        const uint64_t extent = shape_[axis];
        const bool is_row = axis + 1 == shape_.size() && array_.layout.type->kind != TypeInfo::Kind::record;
        std::string text = "[";
        size_t line_start = 0;
        for (uint64_t i = 0; i < extent; ++i) {
            const bool skips = is_large_ && i == edge_items && extent > 2 * edge_items;
            const std::string item = skips ? "..." : part(axis + 1, outer * extent + i);
            if (skips) i = extent - edge_items - 1;
            if (i > 0 && is_row && text.size() - line_start + item.size() < line_width) {
                text += ", ";
            } else if (i > 0) {
                text += axis + 2 < shape_.size() ? ",\n\n" : ",\n";
                line_start = text.size();
                text.append(axis + 1, ' ');
            }
            text += item;
        }
        return text + "]";
    }

    const HostArray& array_;
    const Shape& shape_;
    bool is_large_;
    size_t width_ = 1;
};

}  // namespace

Diagnostic describe_mismatch(const Comparison& comparison, const Tolerance& tolerance,
                             const std::string& name, const Region& region, const Span& span) {
    std::string subject = name;
    subject.insert(std::min(name.find_first_of(".["), name.size()), to_string(region));
    const bool too_many = tolerance.limits_elements() && comparison.failing > tolerance.mismatches;
    const std::string count =
        fmt::format("{} of {}", comparison.failing, counted(comparison.elements, "element"));
    const std::string psnr = comparison.psnr ? fmt::format("a PSNR of {:.2f} dB", *comparison.psnr) : "";
    Diagnostic problem =
        error("mismatch", span,
              too_many ? fmt::format("'{}' differs from the expected data in {}", subject, count)
                       : fmt::format("'{}' has {}, but at least {} is expected", subject, psnr,
                                     tolerance.psnr.value_or(0)));
    if (comparison.first && comparison.worst) {
        const std::string first = describe_element(name, region, *comparison.first);
        const std::string worst = describe_element(name, region, *comparison.worst);
        problem.note((first == worst && comparison.failing > 1 ? "first and worst: "
                      : first == worst                         ? ""
                                                               : "first: ") +
                     first);
        if (first != worst) problem.note("worst: " + worst);
    }
    if (comparison.psnr) problem.note(too_many ? "it has " + psnr : "it differs in " + count);
    const std::vector<std::string> terms = tolerance_terms(tolerance);
    if (too_many && !terms.empty()) problem.note("the tolerance is " + listing(terms));
    const std::string advice =
        comparison.worst && too_many ? advice_on(*comparison.worst, terms.empty()) : "";
    if (!advice.empty()) problem.help(advice);
    return problem.exits(ExitStatus::wrong_result);
}

std::string format_array(const HostArray& array) {
    return array.layout.count() == 0 ? "[]" : ArrayPrinter(array).text();
}

}  // namespace clpipe
