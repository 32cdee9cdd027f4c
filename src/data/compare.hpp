#pragma once

#include <optional>
#include <string>

#include "base/diagnostic.hpp"
#include "data/source.hpp"

namespace clpipe {

struct Tolerance {
    double abs = 0;
    double rel = 0;
    uint64_t ulp = 0;
    /// The least peak signal-to-noise ratio, in decibels.
    std::optional<double> psnr;
    uint64_t mismatches = 0;

    /// False when `psnr` is all that is given, so that any number of elements may differ.
    bool limits_elements() const { return !psnr || abs != 0 || rel != 0 || ulp != 0 || mismatches != 0; }
    /// For `DataTarget::rounds`.
    bool allows_rounding() const { return abs > 0 || rel > 0 || ulp > 0 || psnr; }
};

struct Mismatch {
    uint64_t element = 0;
    /// Such as ".pos.x"; empty for a scalar element.
    std::string member;
    Value got;
    Value wanted;
    double absolute = 0;
    double relative = 0;
    /// Absent for integers, NaN and infinities.
    std::optional<uint64_t> ulp;
};

struct Comparison {
    bool passed = true;
    uint64_t elements = 0;
    uint64_t failing = 0;
    std::optional<Mismatch> first;
    std::optional<Mismatch> worst;
    std::optional<double> psnr;
};

/// Compares on all cores, without holding all of `wanted` at once.
Comparison compare(const HostArray& got, const DataSource& wanted, const Tolerance& tolerance);

/// The `mismatch` error for `region` of the resource called `name`. Its places are indices into
/// the whole resource. The caller adds the step that wrote it.
Diagnostic describe_mismatch(const Comparison& comparison, const Tolerance& tolerance,
                             const std::string& name, const Region& region, const Span& span);

/// Writes a PNG of the size of the error. False, and no file, unless the data is picture-like.
bool save_heat_map(const HostArray& got, const DataSource& wanted, const Tolerance& tolerance,
                   const Path& path);

/// The first NaN, as a mismatch with only `element`, `member` and `got`.
std::optional<Mismatch> find_nan(const HostArray& array);

/// For `print`: rows and columns, with the middle of a large array left out.
std::string format_array(const HostArray& array);

}  // namespace clpipe
