#include "frontend/source/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/words.hpp"
#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

/// Where `word` next stands in `options`, as far as that can be told. Moves the offset `from` past it.
Span place_of_option(const Name& options, const std::string& word, size_t& from) {
    if (!options.span) return {};
    const std::string_view file = options.span.file->text();
    const size_t at = file.substr(options.span.offset, options.span.length).find(word, from);
    if (at == std::string_view::npos) return options.span;
    from = at + word.size();
    return options.span.part(at, word.size());
}

Define define_from_option(const std::string& value, const Span& span) {
    const size_t equals = value.find('=');
    return {{value.substr(0, equals), span}, equals == std::string::npos ? "1" : value.substr(equals + 1)};
}

void set_standard(ProgramRecipe& recipe, const Name& standard) {
    if (recipe.standard.text.empty()) recipe.standard = standard;
    if (language_version_of(recipe.standard) == language_version_of(standard)) return;
    fail(error("bad-build-option", standard.span,
               fmt::format("the options ask for {}, but the standard is already {}", standard.text,
                           recipe.standard.text))
             .note("it is set here", recipe.standard.span)
             .help("give the version once, as `std`"));
}

/// Inline code has no extension, but `extern "C"` with no test for C++ around it is not C.
bool looks_like_cpp(const ProgramRecipe& recipe) {
    const std::string code = recipe.code ? recipe.code->text : "";
    if (code.find("extern \"C\"") != std::string::npos && code.find("__cplusplus") == std::string::npos)
        return true;
    return std::ranges::any_of(recipe.files, [](const LocatedPath& file) {
        const Path extension = file.path.extension();
        return extension == ".cpp" || extension == ".cc" || extension == ".cxx" || extension == ".C" ||
               extension == ".hpp";
    });
}

/// As compilers of any age take it, which for the latest versions is by their working names.
std::string host_standard(const Name& standard) {
    std::string given = lower_case(standard.text);
    for (const std::string family : {"c", "gnu"}) {
        if (given == family + "23") return family + "2x";
        if (given == family + "++23") return family + "++2b";
        for (const char* version :
             {"89", "90", "99", "11", "17", "18", "2x", "++11", "++14", "++17", "++20", "++2a", "++2b"}) {
            if (given == family + version) return given;
        }
    }
    fail(error("unknown-standard", standard.span,
               fmt::format("'{}' is not a version of C or C++", standard.text))
             .help("use c99 to c23 or c++11 to c++23, or the same with gnu in place of c"));
}

}  // namespace

std::vector<std::string> option_words(const Name& options) {
    std::vector<std::string> words(1);
    char quote = 0;
    for (size_t at = 0; at < options.text.size(); ++at) {
        const char c = options.text[at];
        const char next = options.text[at + 1];
        if (c == '\\' && quote != '\'' && (next == '"' || next == '\'' || next == ' ' || next == '\\')) {
            words.back() += options.text[++at];
        } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
            quote = quote != 0 ? '\0' : c;
        } else if (quote == 0 && static_cast<unsigned char>(c) <= ' ') {
            words.emplace_back();
        } else {
            words.back() += c;
        }
    }
    if (quote != 0) {
        fail(error("bad-build-option", options.span,
                   fmt::format("a quote ({}) in the options never ends", quote))
                 .help("close it, or give the value under `defines` or `include`, where it needs no quotes"));
    }
    std::erase(words, "");
    return words;
}

ProgramRecipe with_options_sorted(ProgramRecipe recipe) {
    const Name options = std::exchange(recipe.options, {"", recipe.options.span});
    const std::vector<std::string> words = option_words(options);
    size_t placed = 0;
    for (size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        if (recipe.is_host && word.starts_with("-std=")) {
            recipe.standard = {word.substr(word.find('=') + 1), place_of_option(options, word, placed)};
        } else if (!recipe.is_host && word.starts_with("-cl-std=")) {
            set_standard(recipe, {word.substr(word.find('=') + 1), place_of_option(options, word, placed)});
        } else if (word.starts_with("-D") || word.starts_with("-I")) {
            if (word.size() == 2 && ++at == words.size()) {
                fail(error("bad-build-option", options.span,
                           fmt::format("nothing follows {} in the options", word))
                         .help(word == "-D" ? "write -DNAME=value" : "write -Ifolder"));
            }
            const std::string value = word.size() == 2 ? words[at] : word.substr(2);
            const Span span = place_of_option(options, value, placed);
            if (word[1] == 'D') recipe.defines.push_back(define_from_option(value, span));
            if (word[1] == 'I') recipe.includes.push_back({recipe.folder / value, span});
            if (at + 1 < words.size() && !starts_with_any(words[at + 1], {"-", "@"})) {
                fail(error("bad-build-option", place_of_option(options, words[at + 1], placed),
                           fmt::format("'{}' is not an option, and the space before it ends the value of {}",
                                       words[at + 1], word.substr(0, 2)))
                         .help(fmt::format("put quotes around the whole value, or give it under `{}`",
                                           word[1] == 'D' ? "defines" : "include")));
            }
        } else {
            recipe.options.text += " " + as_option(word);
        }
    }
    return recipe;
}

bool options_change_text(const Name& options) {
    return std::ranges::any_of(option_words(options), [](const std::string& word) {
        return starts_with_any(word, {"-i", "-U", "-Wp,", "-X", "@", "-undef", "--include", "--imacros",
                                      "--define-macro", "--undefine-macro", "--config"});
    });
}

std::vector<std::string> nonstandard_options(const Name& options, unsigned device_version) {
    static const std::map<std::string_view, unsigned> first_versions{
        {"-w", 100},
        {"-Werror", 100},
        {"-cl-single-precision-constant", 100},
        {"-cl-denorms-are-zero", 100},
        {"-cl-opt-disable", 100},
        {"-cl-strict-aliasing", 100},
        {"-cl-mad-enable", 100},
        {"-cl-no-signed-zeros", 100},
        {"-cl-unsafe-math-optimizations", 100},
        {"-cl-finite-math-only", 100},
        {"-cl-fast-relaxed-math", 100},
        {"-cl-fp32-correctly-rounded-divide-sqrt", 120},
        {"-cl-kernel-arg-info", 120},
        {"-cl-uniform-work-group-size", 200},
        {"-g", 200},
        {"-cl-no-subgroup-ifp", 210}};
    const std::vector<std::string> words = option_words(options);
    std::vector<std::string> others;
    for (size_t at = 0; at < words.size(); ++at) {
        const auto standard = first_versions.find(words[at]);
        if (words[at] == "-I") {
            ++at;
        } else if (standard == first_versions.end() ? !words[at].starts_with("-cl-std=")
                                                    : standard->second > device_version) {
            others.push_back(words[at]);
        }
    }
    return others;
}

std::string as_option(const std::string& word) {
    if (word.find_first_of(" \t\"'\\") == std::string::npos) return word;
    std::string quoted = "\"";
    for (const char c : word) {
        if (c == '"' || c == '\\') quoted += '\\';
        quoted += c;
    }
    return quoted + '"';
}

void set_host_language(const ProgramRecipe& recipe, ProgramSource& source) {
    const std::string standard = !recipe.standard.text.empty() ? host_standard(recipe.standard)
                                 : looks_like_cpp(recipe)      ? "gnu++17"
                                                               : "gnu17";
    source.language = standard.find("++") != std::string::npos ? Language::cpp : Language::c;
    source.folder = path_identity(recipe.folder / ".");
    // `char` is signed in OpenCL C, on any processor.
    source.options = "-std=" + standard + " -fsigned-char";
    if (source.language == Language::c) source.options += " -Werror=implicit-function-declaration";
}

unsigned language_version_of(const Name& standard) {
    if (standard.text.empty()) return 120;
    const std::string given = lower_case(standard.text);
    std::vector<std::string> known;
    for (const unsigned version : {110U, 120U, 200U, 300U}) {
        const std::string number = fmt::format("{}.{}", version / 100, version / 10 % 10);
        if (given == "cl" + number || given == number || given + ".0" == number) return version;
        known.push_back("CL" + number);
    }
    fail(error("unknown-standard", standard.span,
               fmt::format("'{}' is not a version of OpenCL C", standard.text))
             .help("use " + listing(known, "or")));
}

}  // namespace clpipe::reflection
