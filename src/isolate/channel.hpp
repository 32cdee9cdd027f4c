#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/json.hpp"

namespace clpipe {

/// Owns a file descriptor.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept;
    ~Descriptor();

    int number() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_;
};

/// What a worker tells its supervisor. A message is a list that starts with one of these.
enum class Message {
    diagnose,
    print,
    inform,
    set,
    doing,
    executing,
    limit,
    reached,
    turn,
    found,
    stalled,
    done
};

/// Messages between two processes, over one end of a pair of sockets. Strings keep their bytes.
class Channel {
public:
    explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}

    /// Does nothing once the other side has gone.
    void send(const Json& message) const;
    /// Nothing when the other side has gone, or when no message is whole and `wait` is false.
    std::optional<Json> receive(bool wait);
    bool is_open() const { return static_cast<bool>(socket_); }
    int descriptor() const { return socket_.number(); }

private:
    std::optional<Json> take_message();

    Descriptor socket_;
    std::string received_;
};

}  // namespace clpipe
