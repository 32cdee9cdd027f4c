#include "capture/folding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "base/arithmetic.hpp"
#include "capture/history.hpp"
#include "document/yaml_tree.hpp"
#include "types/value.hpp"

namespace clpipe::capture {
namespace {

constexpr char number_mark = '\1';
constexpr char path_mark = '\2';
constexpr size_t longest_loop_body = 512;
/// Bounds the tables of one loop.
constexpr size_t most_steps_in_loop = 200'000;
/// Keeps the file inside the limits of a document, whose steps take about two values for each of these.
constexpr size_t most_written_values = max_document_values / 5;

void append_form(const YamlOutput& node, std::string& key) {
    key.append(node.text).append(node.comment) += node.is_off ? '#' : '(';
    for (size_t i = 0; i < node.children.size(); ++i)
        append_form(node.children[i], key.append(node.keys.empty() ? "" : node.keys[i]) += ':');
    key += ')';
}

void list_keys(const YamlOutput& node, const std::string& key, std::vector<std::string>& keys) {
    keys.insert(keys.end(),
                std::ranges::count(node.text, number_mark) + std::ranges::count(node.text, path_mark), key);
    for (size_t i = 0; i < node.children.size(); ++i)
        list_keys(node.children[i], node.keys.empty() ? key : node.keys[i], keys);
}

std::optional<Int> whole_number(const std::string& text) {
    int64_t number = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    return problem == std::errc() && end == text.data() + text.size() ? std::optional<Int>(number)
                                                                      : std::nullopt;
}

/// It has a loop's variable in it. Such a number is kept with a blank in front.
bool varies(const std::string& number) {
    return number.starts_with(' ');
}

/// Such as "4 + 16 * i - j", for the values of an array whose axes have those variables. Nothing unless they
/// are integers that fit such a formula.
std::optional<std::string> linear_formula(const std::vector<std::string>& values, const Shape& extents,
                                          const std::vector<std::string>& variables) {
    const std::optional<Int> first = whole_number(values[0]);
    if (!first) return std::nullopt;
    std::vector<Int> slopes;
    uint64_t stride = values.size();
    for (const uint64_t extent : extents) {
        stride /= extent;
        slopes.push_back(extent > 1 ? whole_number(values[stride]).value_or(0) - *first : 0);
    }
    for (size_t i = 1; i < values.size(); ++i) {
        const Shape index = unflatten(i, extents);
        if (whole_number(values[i]) !=
            std::inner_product(slopes.begin(), slopes.end(), index.begin(), *first))
            return std::nullopt;
    }
    std::string formula = to_string(*first);
    for (size_t axis = 0; axis < slopes.size(); ++axis) {
        const Int size = slopes[axis] < 0 ? -slopes[axis] : slopes[axis];
        if (size != 0)
            formula += (slopes[axis] < 0 ? " - " : " + ") + (size == 1 ? "" : to_string(size) + " * ") +
                       variables[axis];
    }
    return formula.starts_with("0 + ") ? formula.substr(4) : formula;
}

/// Gives the number of values in `node`.
size_t put_numbers(YamlOutput& node, std::span<const std::string>& numbers) {
    std::string text;
    for (const char c : node.text) {
        if ((c != number_mark && c != path_mark) || numbers.empty()) {
            text += c;
            continue;
        }
        const std::string& number = numbers.front();
        text += !varies(number) ? number : c == path_mark ? "${" + number.substr(1) + "}" : number.substr(1);
        numbers = numbers.subspan(1);
    }
    node.text = std::move(text);
    size_t values = 1 + node.text.size() / 16;
    for (YamlOutput& child : node.children) values += put_numbers(child, numbers);
    return values;
}

}  // namespace

/// At each place it takes the repeat that covers the most steps, and then looks inside that one's first pass.
class LoopFinder {
public:
    LoopFinder(const StepList& list, const std::function<std::string(const std::string&)>& new_name)
        : list_(list), new_name_(new_name) {}

    StepList::Folded result() && {
        folded_.steps = fold(0, list_.entries_.size());
        return std::move(folded_);
    }

private:
    struct Repeat {
        size_t length = 1;
        size_t passes = 1;
    };

    const YamlOutput& form_at(size_t step) const { return list_.forms_[list_.entries_[step].form]; }

    Repeat repeat_at(size_t first, size_t end) const {
        const auto steps =
            std::span(list_.entries_).subspan(first, std::min(end - first, most_steps_in_loop));
        Repeat best;
        for (size_t length = 1;
             length <= std::min(longest_loop_body, steps.size() / 2) && !form_at(first).is_off; ++length) {
            // That would be the same repeat again.
            if (best.passes > 1 && length % best.length == 0 && length < best.length * best.passes) continue;
            size_t alike = length;
            while (alike < steps.size() && steps[alike].form == steps[alike - length].form) ++alike;
            const size_t passes = alike / length;
            if (passes >= (length >= 3 ? 2 : 3) && passes * length > best.passes * best.length)
                best = {length, passes};
        }
        return best;
    }

    /// The steps that `first` stands for in all passes of `loops`, the last loop counting fastest.
    static std::vector<size_t> passes_of(size_t first, const std::vector<Repeat>& loops) {
        std::vector<size_t> steps{first};
        for (const Repeat& loop : loops) {
            for (const size_t start : std::exchange(steps, {})) {
                for (size_t pass = 0; pass < loop.passes; ++pass) steps.push_back(start + pass * loop.length);
            }
        }
        return steps;
    }

    /// What one of a step's numbers is in each pass of the loops around it.
    std::string expression_for(size_t step, size_t number) {
        const auto values_in = [&](const std::vector<Repeat>& loops) {
            std::vector<std::string> values;
            for (const size_t each : passes_of(step, loops))
                values.push_back(list_.entries_[each].numbers[number]);
            return values;
        };
        const std::vector<std::string> all = values_in(loops_);
        std::vector<Repeat> used = loops_;
        Shape extents;
        for (Repeat& loop : used) {
            // A loop makes no difference if its first pass can stand for each of them.
            const size_t length = std::exchange(loop.length, 0);
            if (values_in(used) != all) loop.length = length;
            extents.push_back(loop.length == 0 ? 1 : loop.passes);
        }
        std::erase_if(used, [](const Repeat& loop) { return loop.length == 0; });
        const std::vector<std::string> values = values_in(used);
        if (values.size() == 1) return values[0];
        if (const auto formula = linear_formula(values, extents, variables_)) return " " + *formula;
        std::string& name = tables_[values];
        if (name.empty()) {
            name = new_name_(list_.keys_[list_.entries_[step].form].at(number) + "_list");
            folded_.tables.add(name, YamlOutput::list({values.begin(), values.end()}).on_one_line());
            written_values_ += values.size();
        }
        std::vector<std::string> indices(values.size());
        for (size_t i = 0; i < indices.size(); ++i) indices[i] = std::to_string(i);
        return fmt::format(" {}[{}]", name, *linear_formula(indices, extents, variables_));
    }

    YamlOutput step_at(size_t step) {
        std::vector<std::string> numbers = list_.entries_[step].numbers;
        for (size_t i = 0; i < numbers.size() && !loops_.empty() && !form_at(step).is_off; ++i)
            numbers[i] = expression_for(step, i);
        YamlOutput written = form_at(step);
        std::span<const std::string> left = numbers;
        written_values_ += put_numbers(written, left);
        return written;
    }

    YamlOutput loop_at(size_t first, Repeat repeat) {
        if (loops_.size() == variables_.size())
            variables_.push_back(new_name_(std::string(1, "ijk"[std::min<size_t>(loops_.size(), 2)])));
        YamlOutput loop = YamlOutput::mapping(
            {{"for", fmt::format("{} in range({})", variables_[loops_.size()], repeat.passes)}});
        loops_.push_back(repeat);
        loop.add("do", fold(first, first + repeat.length));
        loops_.pop_back();
        return loop;
    }

    YamlOutput fold(size_t first, size_t end) {
        YamlOutput list = YamlOutput::list();
        while (first < end) {
            const Operation* origin = list_.entries_[first].origin;
            if (loops_.empty() && written_values_ > most_written_values) {
                folded_.left_out = origin;
                break;
            }
            const Repeat repeat = repeat_at(first, end);
            if (!form_at(first).is_off) folded_.origins.push_back(origin);
            list.children.push_back(repeat.passes > 1 ? loop_at(first, repeat) : step_at(first));
            first += repeat.length * repeat.passes;
        }
        return list;
    }

    const StepList& list_;
    const std::function<std::string(const std::string&)>& new_name_;
    StepList::Folded folded_;
    /// Those around the current step, outermost first, and the name of the variable at each depth.
    std::vector<Repeat> loops_;
    std::vector<std::string> variables_;
    std::map<std::vector<std::string>, std::string> tables_;
    size_t written_values_ = 0;
};

std::string DraftStep::number(std::string text) {
    numbers.push_back(std::move(text));
    return {number_mark};
}

std::string DraftStep::in_path(uint64_t value) {
    number(value);
    return {path_mark};
}

void DraftStep::put_numbers_into(YamlOutput& form) const {
    std::span<const std::string> left = numbers;
    put_numbers(form, left);
}

void StepList::add(YamlOutput form, DraftStep step, const Operation& origin) {
    std::string key = std::to_string(origin.site);
    append_form(form, key);
    const auto [known, is_new] = form_ids_.try_emplace(std::move(key), forms_.size());
    if (is_new) list_keys(form, "", keys_.emplace_back());
    if (is_new) forms_.push_back(std::move(form.on_one_line()));
    entries_.push_back({known->second, std::move(step.numbers), &origin});
}

StepList::Folded StepList::fold(const std::function<std::string(const std::string&)>& new_name) && {
    return LoopFinder(*this, new_name).result();
}

}  // namespace clpipe::capture
