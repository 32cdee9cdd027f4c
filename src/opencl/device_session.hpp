#pragma once

#include "opencl/session.hpp"

namespace clpipe {

/// The session of a pipeline with one device, or one device's share of a pipeline with several.
class DeviceSession final : public Session {
public:
    DeviceSession(Device& device, const Pipeline& pipeline, const BuiltPipeline& built, Progress& progress,
                  const SessionOptions& options);
    ~DeviceSession() override;

    bool is_serial() const override;
    void launch(const Turn& turn, const Command& command, const Launch& launch) override;
    void fill(const Turn& turn, const View& target, const DataSource& source) override;
    void write(const Turn& turn, const View& target, const HostArray& data) override;
    void copy(const Turn& turn, const View& source, const View& target) override;
    void lend(const Turn& turn, const std::vector<ViewUse>& uses, const Borrower& borrower) override;
    void wait(const Turn& turn) override;
    HostArray read(const Turn& turn, const View& source) override;
    HostArray borrow(const Turn& turn, const View& source) override;
    std::function<HostArray()> read_later(const Turn& turn, const View& source) override;
    void read_in_chunks(const Turn& turn, const View& source, const ChunkSink& sink) override;
    bool can_summarize(const View& source, Reduction wanted) const override;
    std::optional<Summary> summarize(const Turn& turn, const View& source, Reduction wanted) override;
    uint64_t margin_bytes() const override;
    std::vector<Margin> margins_of(ResourceId buffer) const override;
    void write_margin(ResourceId buffer, Margin margin, std::span<const std::byte> bytes) override;
    void read_margin(ResourceId buffer, Margin margin, std::span<std::byte> bytes) override;
    uint64_t address_of(ResourceId buffer) const override;
    void drain() override;
    void finish(RunRecord& record) override;
    Diagnostic blame(Diagnostic problem) const override;

    // For one of several devices, which starts with no allocation.

    /// False if it has the resource already.
    bool allocate(ResourceId resource);
    /// Lets the device start on all that it has been given.
    void flush();
    /// With `waits`, it returns only once that is so.
    bool has_ended(const Ticket& ticket, bool waits);
    bool is_lost() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace clpipe
