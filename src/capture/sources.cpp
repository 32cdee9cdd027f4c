#include "capture/sources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"
#include "frontend/reflect.hpp"
#include "frontend/source/options.hpp"
#include "frontend/source/source_map.hpp"

namespace clpipe::capture {
namespace {

std::vector<Path> kernel_files_in(const Path& folder) {
    constexpr int deepest = 2;
    constexpr size_t most_entries = 5000;
    namespace fs = std::filesystem;
    std::vector<Path> files;
    std::error_code ignored;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, ignored);
    for (size_t seen = 0; entry != fs::end(entry) && seen < most_entries; entry.increment(ignored), ++seen) {
        if (entry.depth() == deepest || entry->path().filename().native().starts_with('.'))
            entry.disable_recursion_pending();
        if (entry->path().extension() == ".cl" && entry->is_regular_file(ignored))
            files.push_back(entry->path());
    }
    // The nearest wins over a copy, such as that of an earlier capture.
    std::ranges::sort(
        files, {}, [](const Path& file) { return std::pair(std::distance(file.begin(), file.end()), file); });
    return files;
}

/// Linked units become one text, so the defines of each have to end with it.
void append_unit(ProgramRecipe unit, const Path& stem, ProgramRecipe& whole) {
    std::string defines;
    std::string undefines;
    for (const Define& define : unit.defines) {
        defines += fmt::format("#define {} {}\n", define.name.text, define.text);
        undefines += fmt::format("#undef {}\n", define.name.text.substr(0, define.name.text.find('(')));
    }
    const auto add_file = [&](const char* ending, const std::string& text) {
        if (!text.empty())
            write_file(whole.files.emplace_back(LocatedPath{stem.string() + ending}).path, text);
    };
    add_file(".defines.h", defines);
    whole.files.push_back(unit.files[0]);
    add_file(".undefines.h", undefines);
    whole.includes.insert(whole.includes.end(), unit.includes.begin(), unit.includes.end());
    if (whole.options.text.empty()) whole.options = std::move(unit.options);
    whole.standard.text = std::max(whole.standard.text, unit.standard.text);
}

YamlOutput paths_of(const std::vector<LocatedPath>& paths) {
    YamlOutput list = YamlOutput::list().on_one_line();
    for (const LocatedPath& each : paths) list.children.push_back(YamlOutput::literal(each.path.string()));
    return list;
}

void add_options(const ProgramRecipe& recipe, bool with_defines, YamlOutput& entry) {
    std::string options = recipe.options.text;
    for (const Define& define : with_defines ? recipe.defines : std::vector<Define>())
        options += " -D " + reflection::as_option(define.name.text + "=" + define.text);
    if (!recipe.standard.text.empty()) entry.add("std", recipe.standard.text);
    if (!options.empty()) entry.add("options", YamlOutput::literal(trimmed(options)));
}

}  // namespace

const KernelInfo* CapturedSource::kernel(std::string_view name) const {
    if (!info) return nullptr;
    const auto found = std::ranges::find(info->kernels, name, &KernelInfo::name);
    return found != info->kernels.end() ? &*found : nullptr;
}

bool CapturedSource::needs_other_files() const {
    return source.options.find(" -I ") != std::string::npos;
}

void CapturedSource::describe_in_place(YamlOutput& entry) const {
    add_options(recipe, true,
                entry.add("source", paths_of(recipe.files)).add("include", paths_of(recipe.includes)));
}

void CapturedSource::write(const Path& folder, const Path& path, YamlOutput& entry) const {
    const std::vector<reflection::Origin>& origins = source.map->origins();
    const bool is_one_file = origins.size() == recipe.defines.size() + 1;
    const bool needs_lines = source.text.find("__LINE__") != std::string::npos;
    std::string text = is_one_file ? origins.back().text->text() : "";
    for (const std::string_view line : split(is_one_file ? std::string_view() : source.text, '\n')) {
        if (!is_one_file && (needs_lines || !line.starts_with("#line "))) text.append(line) += '\n';
    }
    write_file(folder / path, text);
    entry.add("source", YamlOutput::literal(path.string()));
    if (needs_other_files()) entry.add("include", paths_of(recipe.includes));
    add_options(recipe, is_one_file, entry);
}

std::optional<Path> CapturedSources::file_with(const SourceUnit& unit) {
    if (!nearby_.contains(unit.folder)) nearby_[unit.folder] = kernel_files_in(unit.folder);
    for (const Path& file : nearby_[unit.folder]) {
        std::error_code ignored;
        bool is_same = false;
        if (file_size(file, ignored) == unit.text.size())
            Diagnostics().attempt([&] { is_same = read_file(file, {}, unit.text.size()) == unit.text; });
        if (is_same) return proximate(file, ignored);
    }
    return std::nullopt;
}

ProgramRecipe CapturedSources::recipe_for(const SourceUnit& unit, const Path& file) {
    const std::optional<Path> original = unit.headers.empty() ? file_with(unit) : std::nullopt;
    if (!original) write_file(file, unit.text);
    for (const auto& [name, text] : unit.headers) {
        const Path relative = Path(name).lexically_normal();
        if (relative.is_relative() && !relative.native().starts_with(".."))
            write_file(file.parent_path() / relative, text);
    }
    ProgramRecipe recipe = reflection::with_options_sorted(
        {.files = {{original.value_or(file)}}, .folder = unit.folder, .options = {unit.options}});
    // Drivers also look in the working folder.
    recipe.includes.push_back({unit.folder});
    return recipe;
}

const CapturedSource& CapturedSources::read(const std::vector<SourceUnit>& units, const DeviceProfile& device,
                                            const std::string& label) {
    const auto [entry, is_new] = read_.try_emplace({units, &device});
    CapturedSource& found = entry->second;
    if (!is_new) return found;
    const Path folder = scratch_ / fmt::format("<program {}>", read_.size());
    found.label = label;
    try {
        if (units.size() == 1) found.recipe = recipe_for(units[0], folder / (label + ".cl"));
        for (size_t i = 0; units.size() > 1 && i < units.size(); ++i) {
            const Path stem = folder / fmt::format("part{}", i + 1);
            append_unit(recipe_for(units[i], stem.string() + ".cl"), stem, found.recipe);
        }
        if (units.size() == 1) found.label = found.recipe.files[0].path.stem();
        found.source = assemble_source(found.recipe);
        const std::shared_ptr<const ProgramInfo> info = reflect(found.source, device);
        if (info->declarations_intact || info->errors.empty()) found.info = info;
        if (!info->errors.empty()) found.first_error = info->errors[0];
        if (!found.info) fail(info->errors[0]);
    } catch (const Failure& failure) {
        const Diagnostic& cause = found.first_error.emplace(failure.diagnostic());
        found.obstacle = without_scratch(fmt::format("clpipe cannot read its source: {}{}", cause.message,
                                                     cause.span ? " (at " + cause.span.where() + ")" : ""));
    }
    return found;
}

std::string CapturedSources::without_scratch(std::string text) const {
    const std::string prefix = (scratch_ / "").lexically_normal();
    for (size_t at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at))
        text.erase(at, prefix.size());
    return text;
}

void CapturedSources::hide_scratch(Diagnostic& diagnostic) {
    const auto rename = [&](Span& span) {
        if (span && without_scratch(span.file->name()) != span.file->name())
            span.file = std::make_shared<SourceFile>(without_scratch(span.file->name()), span.file->text());
    };
    rename(diagnostic.span);
    for (Remark& remark : diagnostic.remarks) rename(remark.span);
}

}  // namespace clpipe::capture
