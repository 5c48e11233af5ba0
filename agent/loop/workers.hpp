#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/loop/loop.hpp"

namespace jw {

/// Runs calls that can hang, off the loop, bounded in number and time. A thread that hangs is not replaced,
/// and its subject gets no second one, so threads never pile up and one stuck process cannot take them all.
class Workers {
public:
    static Result<std::unique_ptr<Workers>> create(Loop& loop, int most_threads);
    ~Workers();
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;

    /// `work` must own all that it touches. `done` runs once, on the loop: with the result, or with nothing
    /// after `deadline` or if earlier work on `subject` has still not returned.
    template <typename T>
    void run(const std::string& subject, Duration deadline, std::function<T()> work,
             std::function<void(std::optional<T>)> done) {
        const auto result = std::make_shared<std::optional<T>>();
        submit(
            subject, deadline, [result, work = std::move(work)] { *result = work(); },
            [result, done = std::move(done)](bool finished) {
                done(finished ? std::move(*result) : std::nullopt);
            });
    }

private:
    struct Shared;
    struct Waiting {
        std::function<void(bool)> done;
        Loop::Subscription deadline;
    };

    Workers(Loop& loop, int most_threads);
    void submit(const std::string& subject, Duration deadline, std::function<void()> work,
                std::function<void(bool)> done);
    void collect();
    void give_up(const std::string& subject);

    Loop& loop_;
    int most_threads_;
    std::shared_ptr<Shared> shared_;  // a hung thread may outlive us
    std::map<std::string, Waiting> in_progress_;
    Loop::Subscription wake_;
};

}  // namespace jw
