#include "report/transcript.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace clpipe {

void Transcript::append(std::string_view text) {
    total_ += text.size();
    const size_t room = std::min(half_ - head_.size(), text.size());
    head_ += text.substr(0, room);
    tail_ += text.substr(room);
    // Trimming only now and then keeps appending linear.
    if (tail_.size() > 2 * half_) tail_.erase(0, tail_.size() - half_);
}

std::string Transcript::text() const {
    if (total_ <= 2 * half_) return head_ + tail_;
    return fmt::format("{}\n[{} bytes left out]\n{}", head_, total_ - 2 * half_,
                       std::string_view(tail_).substr(tail_.size() - half_));
}

}  // namespace clpipe
