#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "opencl/memory/transfers.hpp"

namespace clpipe {

/// Lends parts of buffers to a host function, within the queues' current command. It maps them, which costs
/// nothing on a CPU device and leaves the staging to the driver on any other. The host waits only once.
class Lender {
public:
    Lender(const Allocations& allocations, Queues& queues, Transfers& transfers)
        : allocations_(allocations), queues_(queues), transfers_(transfers) {}

    void lend(const std::vector<ViewUse>& uses, const Borrower& borrower);

private:
    /// All that the views cover of one buffer. They share it, so that pointers alias as the views do.
    struct Loan {
        ResourceId buffer;
        Range elements;
        bool writes = false;
        /// The first of `elements`.
        std::byte* data = nullptr;
        HostArray copy;
    };

    void gather(const std::vector<ViewUse>& uses);
    void map(Loan& loan);
    void unmap(const Loan& loan);
    View view_of(const Loan& loan) const;
    const ArrayLayout& layout(ResourceId buffer) const {
        return allocations_.pipeline().resources[buffer].layout;
    }

    const Allocations& allocations_;
    Queues& queues_;
    Transfers& transfers_;
    // Kept between calls only to save allocations.
    std::vector<Loan> loans_;
    std::vector<void*> pointers_;
};

}  // namespace clpipe
