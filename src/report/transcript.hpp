#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace clpipe {

/// Gathers output in bounded memory. Past its limit it keeps the beginning and the end.
class Transcript {
public:
    explicit Transcript(size_t limit = 0) : half_(limit / 2) {}

    void append(std::string_view text);
    std::string text() const;

private:
    size_t half_;
    std::string head_;
    std::string tail_;
    size_t total_ = 0;
};

}  // namespace clpipe
