#include "capture/folding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>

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

/// "i", "4 + 16 * i" or "7 - i"; nothing unless the values are evenly spaced integers.
std::optional<std::string> progression(const std::vector<std::string>& values, const std::string& variable) {
    const std::optional<Int> first = whole_number(values[0]);
    const std::optional<Int> second = whole_number(values[1]);
    if (!first || !second) return std::nullopt;
    const Int step = *second - *first;
    for (size_t i = 2; i < values.size(); ++i) {
        if (whole_number(values[i]) != *first + step * i) return std::nullopt;
    }
    const Int stride = step < 0 ? -step : step;
    const std::string term = stride == 1 ? variable : to_string(stride) + " * " + variable;
    return *first == 0 && step > 0 ? term : to_string(*first) + (step > 0 ? " + " : " - ") + term;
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

/// At each place it takes the repeat that covers the most steps, and then looks inside that one's body.
class LoopFinder {
public:
    LoopFinder(const StepList& list, const std::function<std::string(const std::string&)>& new_name)
        : list_(list), new_name_(new_name) {}

    StepList::Folded result() && {
        folded_.steps = fold(list_.entries_, 0);
        return std::move(folded_);
    }

private:
    using Entries = std::span<const StepList::Entry>;

    struct Repeat {
        size_t length = 1;
        size_t passes = 1;
    };

    static bool is_alike(const StepList::Entry& a, const StepList::Entry& b) {
        return a.form == b.form &&
               std::ranges::equal(a.numbers, b.numbers, [](const std::string& x, const std::string& y) {
                   return x == y || (!varies(x) && !varies(y));
               });
    }

    Repeat repeat_at(Entries steps) const {
        Repeat best;
        for (size_t length = 1; length <= std::min(longest_loop_body, steps.size() / 2); ++length) {
            if (list_.forms_[steps[0].form].is_off) break;
            // That would be the same repeat again.
            if (best.passes > 1 && length % best.length == 0 && length < best.length * best.passes) continue;
            size_t end = length;
            while (end < std::min(steps.size(), most_steps_in_loop) &&
                   is_alike(steps[end], steps[end - length]))
                ++end;
            const size_t passes = end / length;
            if (passes >= (length >= 3 ? 2 : 3) && passes * length > best.passes * best.length)
                best = {length, passes};
        }
        return best;
    }

    std::string expression_for(const std::vector<std::string>& values, const std::string& variable,
                               const std::string& key) {
        if (std::ranges::count(values, values[0]) == std::ssize(values)) return values[0];
        if (const auto formula = progression(values, variable)) return " " + *formula;
        std::string& name = tables_[values];
        if (name.empty()) {
            folded_.tables.add(name = new_name_(key + "_list"),
                               YamlOutput::list({values.begin(), values.end()}).on_one_line());
            written_values_ += values.size();
        }
        return fmt::format(" {}[{}]", name, variable);
    }

    YamlOutput loop_over(Entries steps, Repeat repeat, size_t depth) {
        if (depth == variables_.size())
            variables_.push_back(new_name_(std::string(1, "ijk"[std::min<size_t>(depth, 2)])));
        const std::string variable = variables_[depth];
        std::vector<StepList::Entry> body(steps.begin(), steps.begin() + repeat.length);
        std::vector<std::string> values(repeat.passes);
        for (size_t step = 0; step < body.size(); ++step) {
            for (size_t number = 0; number < body[step].numbers.size(); ++number) {
                for (size_t pass = 0; pass < repeat.passes; ++pass)
                    values[pass] = steps[pass * repeat.length + step].numbers[number];
                body[step].numbers[number] =
                    expression_for(values, variable, list_.keys_[body[step].form].at(number));
            }
        }
        return YamlOutput::mapping({{"for", fmt::format("{} in range({})", variable, repeat.passes)}})
            .add("do", fold(body, depth + 1));
    }

    YamlOutput fold(Entries steps, size_t depth) {
        YamlOutput list = YamlOutput::list();
        while (!steps.empty()) {
            if (depth == 0 && written_values_ > most_written_values) {
                folded_.left_out = steps[0].origin;
                break;
            }
            const Repeat repeat = repeat_at(steps);
            if (!list_.forms_[steps[0].form].is_off) folded_.origins.push_back(steps[0].origin);
            list.children.push_back(repeat.passes > 1 ? loop_over(steps, repeat, depth)
                                                      : list_.forms_[steps[0].form]);
            std::span<const std::string> own = steps[0].numbers;
            if (repeat.passes == 1) written_values_ += put_numbers(list.children.back(), own);
            steps = steps.subspan(repeat.length * repeat.passes);
        }
        return list;
    }

    const StepList& list_;
    const std::function<std::string(const std::string&)>& new_name_;
    StepList::Folded folded_;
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
