#include "base/words.hpp"

#include <algorithm>
#include <numeric>

namespace clpipe {
namespace {

/// Exchanging two neighbours counts as one edit, because that is how fingers slip.
size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> older(b.size() + 1);
    std::vector<size_t> previous(b.size() + 1);
    std::vector<size_t> row(b.size() + 1);
    std::iota(previous.begin(), previous.end(), 0);
    for (size_t i = 1; i <= a.size(); ++i) {
        row[0] = i;
        for (size_t j = 1; j <= b.size(); ++j) {
            const size_t replaced = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
            row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                row[j] = std::min(row[j], older[j - 2] + 1);
            }
        }
        older.swap(previous);
        previous.swap(row);
    }
    return previous[b.size()];
}

}  // namespace

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates) {
    // Keeps a huge word from costing its length squared.
    constexpr size_t longest_word = 100;
    if (word.size() > longest_word) return std::nullopt;
    const std::string wanted = lower_case(word);
    std::optional<std::string> best;
    size_t best_distance = (word.size() + 1) / 3 + 1;
    for (const std::string& candidate : candidates) {
        const size_t gap = std::max(candidate.size(), word.size()) - std::min(candidate.size(), word.size());
        if (gap >= best_distance) continue;
        const size_t distance = edit_distance(wanted, lower_case(candidate));
        if (distance < best_distance) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best;
}

std::string listing(const std::vector<std::string>& words, std::string_view conjunction) {
    std::string text;
    for (size_t i = 0; i < words.size(); ++i) {
        if (i > 0) text += i + 1 < words.size() ? ", " : " " + std::string(conjunction) + " ";
        text += words[i];
    }
    return text;
}

std::string counted(uint64_t count, std::string_view noun) {
    const char* plural = noun.ends_with('s') ? "es" : "s";
    return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : plural);
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& letter : lowered) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lowered;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return text.substr(text.size());
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        pieces.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    pieces.push_back(text);
    return pieces;
}

}  // namespace clpipe
