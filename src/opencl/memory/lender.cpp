#include "opencl/memory/lender.hpp"

#include <algorithm>

namespace clpipe {

void Lender::lend(const std::vector<ViewUse>& uses, const Borrower& borrower) {
    // The simulator would take no note of what goes through a mapping.
    const bool copies = allocations_.device().traits.tracks_initialisation;
    gather(uses);
    for (Loan& loan : loans_) {
        if (copies) {
            loan.copy = transfers_.read(view_of(loan));
            loan.data = loan.copy.data();
        } else {
            map(loan);
        }
    }
    if (loans_.empty()) queues_.wait();
    queues_.retire_earlier();

    pointers_.clear();
    for (const auto& [view, writes] : uses) {
        const auto loan = std::ranges::find(loans_, view->resource, &Loan::buffer);
        pointers_.push_back(view->region.count() == 0
                                ? nullptr
                                : loan->data + (view->region.hull().begin - loan->elements.begin) *
                                                   layout(view->resource).type->size);
    }
    borrower(pointers_);

    for (const Loan& loan : loans_) {
        if (!copies) unmap(loan);
        if (copies && loan.writes) transfers_.write(view_of(loan), loan.copy);
    }
    // A command's time ends with its last event.
    if (loans_.empty() || copies)
        queues_.enqueue(
            [](const QueueSlot& slot) { slot.queue.enqueueMarkerWithWaitList(slot.waits, slot.event); });
}

void Lender::gather(const std::vector<ViewUse>& uses) {
    loans_.clear();
    for (const auto& [view, writes] : uses) {
        if (view->region.count() == 0) continue;
        const Range elements = view->region.hull();
        const auto known = std::ranges::find(loans_, view->resource, &Loan::buffer);
        Loan& loan = known != loans_.end() ? *known : loans_.emplace_back(Loan{view->resource, elements});
        loan.elements = {std::min(loan.elements.begin, elements.begin),
                         std::max(loan.elements.end, elements.end)};
        loan.writes |= writes;
    }
}

/// With a margin on either side, so that a stray write reaches the guard bands on any device.
void Lender::map(Loan& loan) {
    const uint64_t size = layout(loan.buffer).type->size;
    const uint64_t lead = allocations_.lead_bytes(loan.buffer);
    const bool is_last = &loan == &loans_.back();
    const auto call = [&](const QueueSlot& slot) {
        void* const mapped = slot.queue.enqueueMapBuffer(
            allocations_.buffer(loan.buffer), static_cast<cl_bool>(is_last),
            CL_MAP_READ | (loan.writes ? CL_MAP_WRITE : 0), loan.elements.begin * size,
            loan.elements.size() * size + lead + allocations_.margin_bytes(), slot.waits, slot.event);
        loan.data = static_cast<std::byte*>(mapped) + lead;
    };
    is_last ? queues_.enqueue_blocking(call) : queues_.enqueue(call);
}

void Lender::unmap(const Loan& loan) {
    queues_.enqueue([&](const QueueSlot& slot) {
        slot.queue.enqueueUnmapMemObject(allocations_.buffer(loan.buffer),
                                         loan.data - allocations_.lead_bytes(loan.buffer), slot.waits,
                                         slot.event);
    });
}

View Lender::view_of(const Loan& loan) const {
    return {loan.buffer,
            Slot(loan.buffer),
            {{layout(loan.buffer).count()}, {loan.elements}, {loan.elements.size()}}};
}

}  // namespace clpipe
