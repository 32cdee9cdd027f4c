#include "frontend/reflect.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>

#include "base/words.hpp"
#include "frontend/clang/stages.hpp"
#include "frontend/lower/lowering.hpp"
#include "frontend/source/compile_error.hpp"
#include "frontend/source/options.hpp"
#include "frontend/source/source_map.hpp"
#include "kernel/slices.hpp"

namespace clpipe {
namespace {

using namespace reflection;

constexpr size_t max_remembered_programs = 64;

/// A vendor's own option may mean anything.
bool has_relaxed_math(const ProgramSource& source) {
    const auto relaxes = [](const std::string& option) {
        return option.find("math") != std::string::npos || option == "-cl-mad-enable" ||
               option == "-cl-no-signed-zeros";
    };
    return std::ranges::any_of(option_words({source.options, {}}), relaxes) ||
           !nonstandard_options({source.options, {}}, 300).empty() ||
           source.text.find("clang fp") != std::string::npos;
}

/// False if a macro of the same name would miss a call of one of these, or clash with the text's own.
bool calls_range_functions_plainly(const std::string& text) {
    for (const std::string_view name :
         {"get_group_id", "get_num_groups", "get_global_size", "get_global_offset"}) {
        for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
            const std::string_view before = trimmed(std::string_view(text).substr(0, at));
            if (!trimmed(std::string_view(text).substr(at + name.size())).starts_with('(') ||
                before.ends_with("define") || before.ends_with("size_t"))
                return false;
        }
    }
    return true;
}

void keep_code(KernelIr ir, KernelInfo& kernel) {
    kernel.code = std::make_shared<const Slices>(std::move(ir));
    for (const KernelInput& input : kernel.code->get(Slice::bounds).inputs)
        kernel.parameters[input.parameter].affects_bounds = true;
}

ProgramInfo read_program(const ProgramSource& source, const DeviceProfile& device, bool with_leeways) {
    ProgramInfo program;
    const Unit unit = parse_with_needed_features(source, device, program);
    const std::vector<Cursor> declarations = unit.declarations();
    const CursorMap<std::string> doubts = judge_reading(unit, declarations, device, program);
    const std::vector<Cursor> kernels = read_declarations(unit, declarations, doubts, program);
    FunctionLibrary functions(doubts);
    const bool has_plain_calls = calls_range_functions_plainly(source.text);
    for (size_t i = 0; i < kernels.size(); ++i) {
        KernelInfo& kernel = program.kernels[i];
        const auto ir =
            Lowering::lower(unit, functions, kernels[i], address_bits_of(device), kernel.not_analysed);
        if (with_leeways) program.leeways.push_back({.obstacle = kernel.not_analysed});
        if (!ir) continue;
        simplify(*ir);
        ir->asks_indirectly |= !has_plain_calls;
        find_usage(*ir, kernel);
        if (with_leeways) program.leeways.back() = find_leeway(*ir, kernel, has_relaxed_math(source));
        keep_code(std::move(*ir), kernel);
    }
    if (with_leeways) find_edit_points(unit, declarations, kernels, program);
    find_faults_in_calls(unit, kernels, doubts, program);
    program.warnings = unit.warnings();
    program.warnings.resize(std::min(program.warnings.size(), max_compile_errors));
    find_unenforced_features(unit, declarations, device, program);
    for (const std::string& option :
         nonstandard_options({source.options, {}}, device.opencl_version().value_or(120)))
        program.not_checked.push_back(
            fmt::format("the build option '{}': only the device's compiler can judge it", option));
    return program;
}

/// All that an answer depends on. That includes where the source was written, since answers hold spans.
std::string question_key(const ProgramSource& source, const DeviceProfile& device) {
    std::string key = device.name + '\0' + source.options + '\0' + source.text;
    for (const auto& [name, property] : device.properties)
        key +=
            '\0' + name + std::visit([](const auto& value) { return fmt::format("={}", value); }, property);
    if (device.absent_extensions) key += fmt::format("{}", *device.absent_extensions);
    std::set<const SourceFile*> hashed;
    const auto add_place = [&](const Span& span) {
        if (!span) return;
        key += fmt::format("\n{}:{}", span.file->name(), span.offset);
        if (hashed.insert(span.file.get()).second)
            key += fmt::format(":{}", std::hash<std::string>()(span.file->text()));
    };
    add_place(source.span);
    for (const Origin& origin : source.map->origins()) {
        add_place(origin.written_at ? origin.written_at : Span{origin.text});
    }
    return key;
}

}  // namespace

std::shared_ptr<const ProgramInfo> reflect(const ProgramSource& source, const DeviceProfile& device,
                                           bool with_leeways) {
    static std::mutex mutex;
    static std::unordered_map<std::string, std::shared_ptr<const ProgramInfo>> answers;
    const std::lock_guard lock(mutex);
    std::string key = question_key(source, device) + (with_leeways ? "+" : "");
    if (const auto known = answers.find(key); known != answers.end()) return known->second;
    auto answer = std::make_shared<const ProgramInfo>(
        source.is_host() ? read_host_program(source) : read_program(source, device, with_leeways));
    if (answers.size() >= max_remembered_programs) answers.clear();
    if (source.cacheable) answers.emplace(std::move(key), answer);
    return answer;
}

void preload_libclang() noexcept {
    try {
        libclang();
    } catch (const std::exception&) {
        return;
    }
}

}  // namespace clpipe
