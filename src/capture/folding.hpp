#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "capture/trace.hpp"
#include "document/yaml_writer.hpp"

namespace clpipe::capture {

/// A step whose numbers are kept apart from its form, so that steps of one form can become a loop.
class DraftStep {
public:
    /// Each gives a mark to put in the form. The marks have to be used in the order that they were made in.
    std::string number(std::string text);
    std::string number(uint64_t value) { return number(std::to_string(value)); }
    /// For a number inside a path.
    std::string in_path(uint64_t value);
    /// For what is no step, and so never folds.
    void put_numbers_into(YamlOutput& form) const;

    std::vector<std::string> numbers;
};

struct Operation;

/// Collects steps, and folds their repeats into `for` loops.
class StepList {
public:
    struct Folded {
        YamlOutput steps = YamlOutput::list();
        /// The lists that loops take their numbers from, for `let`.
        YamlOutput tables = YamlOutput::mapping();
        /// One for each step in the order of the text; for a loop, that of its first.
        std::vector<const Operation*> origins;
        /// The first operation that did not fit; null if all did.
        const Operation* left_out = nullptr;
    };

    void add(YamlOutput form, DraftStep step, const Operation& origin);
    /// `new_name` gives a name like the wanted one that nothing else has.
    Folded fold(const std::function<std::string(const std::string&)>& new_name) &&;

private:
    struct Entry {
        uint32_t form = 0;
        std::vector<std::string> numbers;
        const Operation* origin = nullptr;
    };
    friend class LoopFinder;

    std::map<std::string, uint32_t> form_ids_;
    std::vector<YamlOutput> forms_;
    /// For each form, the key that each of its numbers stands under.
    std::vector<std::vector<std::string>> keys_;
    std::vector<Entry> entries_;
};

}  // namespace clpipe::capture
