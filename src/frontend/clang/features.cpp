#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "frontend/clang/stages.hpp"
#include "frontend/clang/type_reader.hpp"
#include "frontend/source/directives.hpp"
#include "frontend/source/source_map.hpp"

namespace clpipe::reflection {
namespace {

FeatureUse use_at(const std::string& feature, const Span& place) {
    const std::string_view word = word_at(place);
    // Only some versions of clang hide these constants.
    const bool is_constant = starts_with_any(word, {"memory_order_", "memory_scope_"}) &&
                             feature.starts_with("__opencl_c_atomic_");
    // Clang's header offers float atomics to every driver that is built on it.
    const bool often_accepted = is_constant || feature == "cl_ext_float_atomics";
    return {feature, place, std::string(is_constant || is_call_at(place) ? word : ""), often_accepted};
}

/// Finds the features that a source needs by experiment, since clang's wording changes between
/// versions: one is needed where an error comes back when it is taken away. They are taken away by halves.
struct FeatureSearch {
    const ProgramSource& source;
    const DeviceProfile& device;
    FeatureList assumed;
    /// The places of the errors that go away with `assumed`.
    std::vector<Span> cured;

    /// Stops assuming those of `some` that are not needed, and records the others.
    void sift(std::span<const std::string> some, ProgramInfo& program) {
        FeatureList rest = assumed;
        std::erase_if(rest, [&](const std::string& name) { return std::ranges::count(some, name) > 0; });
        const Unit unit(source, dialect_for(source, device, rest));
        const auto place = std::ranges::find_if(cured, [&](const Span& at) { return unit.complains_at(at); });
        if (place == cured.end()) {
            assumed = std::move(rest);
        } else if (some.size() > 1) {
            sift(some.first(some.size() / 2), program);
            sift(some.subspan(some.size() / 2), program);
        } else {
            record_need(use_at(some[0], *place), device, program);
        }
    }
};

/// The places where `unit` complains and would not if the device also had `assumed`.
std::vector<Span> cured_by(const FeatureList& assumed, const Unit& unit, const DeviceProfile& device) {
    std::vector<Span> cured = unit.complaints();
    if (cured.empty()) return cured;
    const Unit generous(unit.source(), dialect_for(unit.source(), device, assumed));
    std::erase_if(cured, [&](const Span& place) { return generous.complains_at(place); });
    return cured;
}

/// A kernel under `#ifdef` of an extension that the profile does not mention may well exist, unless it
/// needs what the device is known to lack, as `double` under `#ifdef cl_amd_fp64` may.
Unit with_hidden_kernels(const Unit& plain, const DeviceProfile& device) {
    if (!device.absent_extensions && device.text("extensions")) return plain;
    const ProgramSource& source = plain.source();
    FeatureList unknown;
    FeatureList unknown_or_absent;
    for (const std::string& name : doubtful_features(source, device)) {
        const bool is_absent = has_feature(device, name) == false;
        if (!is_absent && source.text.find(name) == std::string::npos) continue;
        unknown_or_absent.push_back(name);
        if (!is_absent) unknown.push_back(name);
    }
    if (unknown.empty()) return plain;
    const Unit generous(source, dialect_for(source, device, unknown));
    const bool has_more =
        kernels_among(generous.declarations()).size() > kernels_among(plain.declarations()).size();
    return has_more && cured_by(unknown_or_absent, generous, device).empty() ? generous : plain;
}

bool is_c11_atomic(const Cursor& call) {
    return call.kind() == CXCursor_CallExpr && call.referenced().definition().is_null() &&
           starts_with_any(call.name(), {"atomic_store", "atomic_load", "atomic_exchange",
                                         "atomic_compare_exchange", "atomic_fetch_", "atomic_flag_"});
}

/// The optional features of OpenCL C 3.0 that `cursor` needs for its memory order or scope.
FeatureList atomic_features_of(const Cursor& cursor) {
    if (is_c11_atomic(cursor)) {
        // What a call leaves out is memory_order_seq_cst and memory_scope_device.
        if (!cursor.name().ends_with("_explicit"))
            return {"__opencl_c_atomic_order_seq_cst", "__opencl_c_atomic_scope_device"};
        const std::vector<Cursor> arguments = cursor.arguments();
        if (!arguments.empty() && !arguments.back().type().spelling().ends_with("memory_scope"))
            return {"__opencl_c_atomic_scope_device"};
    }
    if (cursor.kind() != CXCursor_DeclRefExpr || cursor.referenced().kind() != CXCursor_EnumConstantDecl)
        return {};
    const std::string name = cursor.name();
    if (name == "memory_order_seq_cst") return {"__opencl_c_atomic_order_seq_cst"};
    if (name == "memory_scope_device") return {"__opencl_c_atomic_scope_device"};
    if (name.starts_with("memory_scope_all_")) return {"__opencl_c_atomic_scope_all_devices"};
    if (starts_with_any(name, {"memory_order_acq", "memory_order_release"}))
        return {"__opencl_c_atomic_order_acq_rel"};
    return {};
}

void find_atomic_features(const Unit& unit, const std::vector<Cursor>& code, const DeviceProfile& device,
                          ProgramInfo& program) {
    // Every device has acquire and release fences. Only atomic operations with those orders are optional.
    const bool has_operations = std::ranges::any_of(code, is_c11_atomic);
    size_t fence_end = 0;
    for (size_t at = 0; at < code.size(); ++at) {
        const Cursor& cursor = code[at];
        if (cursor.kind() == CXCursor_CallExpr && cursor.name() == "atomic_work_item_fence")
            fence_end = at + 1 + cursor.descendants().size();
        for (const std::string& feature : atomic_features_of(cursor)) {
            if (feature.ends_with("acq_rel") && (at < fence_end || !has_operations)) continue;
            record_need({feature, unit.name_span(cursor), cursor.name(), true}, device, program);
        }
    }
}

/// `size_t` and its kin do not count, since they are as wide as the device's addresses.
bool is_made_of_long(const ClangType& type) {
    if (!address_sized_name(type).empty()) return false;
    if (type.is_address() || type.is_vector()) return is_made_of_long(type.inner());
    return type.kind() == CXType_Long || type.kind() == CXType_ULong;
}

bool names_long(const Cursor& cursor) {
    switch (cursor.kind()) {
        case CXCursor_VarDecl:
        case CXCursor_ParmDecl:
        case CXCursor_FieldDecl:
        case CXCursor_CStyleCastExpr:
        case CXCursor_CompoundLiteralExpr: return is_made_of_long(cursor.type());
        // Built-in functions show `size_t` as `ulong`, so only those that make a `long` from less count.
        case CXCursor_CallExpr:
            return starts_with_any(cursor.name(), {"convert_", "upsample"}) && is_made_of_long(cursor.type());
        default: return false;
    }
}

}  // namespace

void record_need(const FeatureUse& use, const DeviceProfile& device, ProgramInfo& program) {
    if (std::ranges::count(program.missing_features, use.extension, &FeatureUse::extension) > 0) return;
    const std::optional<bool> has = has_feature(device, use.extension);
    if (has == false) program.missing_features.push_back(use);
    const std::string question =
        fmt::format("whether {} has {}: its profile does not say", device.name, use.extension);
    if (!has && std::ranges::count(program.not_checked, question) == 0)
        program.not_checked.push_back(question);
}

Unit parse_with_needed_features(const ProgramSource& source, const DeviceProfile& device,
                                ProgramInfo& program) {
    Unit plain(source, dialect_for(source, device, {}));
    if (plain.complaints().empty()) return with_hidden_kernels(plain, device);
    const FeatureList doubtful = doubtful_features(source, device);
    std::vector<Span> cured = cured_by(doubtful, plain, device);
    if (cured.empty()) return plain;

    FeatureSearch search{source, device, doubtful, std::move(cured)};
    search.sift(doubtful, program);
    return {source, dialect_for(source, device, search.assumed)};
}

void find_unenforced_features(const Unit& unit, const std::vector<Cursor>& declarations,
                              const DeviceProfile& device, ProgramInfo& program) {
    for (const KernelInfo& kernel : program.kernels) {
        const auto image = std::ranges::find(kernel.parameters, Parameter::Kind::image, &Parameter::kind);
        if (image != kernel.parameters.end() && device.flag("image_support") == false)
            record_need({std::string(images_feature), image->span}, device, program);
    }
    if (unit.source().language_version >= 300)
        find_atomic_features(unit, with_descendants(declarations), device, program);
    if (device.is_embedded() != true) return;
    const std::vector<Cursor> code = with_descendants(declarations);
    if (const auto use = std::ranges::find_if(code, names_long); use != code.end())
        record_need({"cles_khr_int64", unit.name_span(*use), "", true}, device, program);
}

}  // namespace clpipe::reflection
