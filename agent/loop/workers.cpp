#include "agent/loop/workers.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "agent/os/fd.hpp"

namespace jw {

struct Workers::Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::pair<std::string, std::function<void()>>> queue;
    std::vector<std::string> finished;
    int threads = 0;
    int idle = 0;
    bool closing = false;
    Fd wake{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

    void serve() {
        std::unique_lock lock(mutex);
        for (;;) {
            ++idle;
            changed.wait(lock, [this] { return closing || !queue.empty(); });
            --idle;
            if (closing) return;
            const auto [subject, work] = std::move(queue.front());
            queue.pop_front();
            lock.unlock();
            work();
            lock.lock();
            finished.push_back(subject);
            ::eventfd_write(wake.get(), 1);
        }
    }
};

Workers::Workers(Loop& loop, int most_threads)
    : loop_(loop), most_threads_(most_threads), shared_(std::make_shared<Shared>()) {}

Result<std::unique_ptr<Workers>> Workers::create(Loop& loop, int most_threads) {
    std::unique_ptr<Workers> workers(new Workers(loop, most_threads));
    workers->wake_ = JW_TRY(
        loop.on_io(workers->shared_->wake.get(), EPOLLIN, [self = workers.get()] { self->collect(); }));
    return workers;
}

Workers::~Workers() {
    const std::lock_guard lock(shared_->mutex);
    shared_->closing = true;
    shared_->changed.notify_all();
}

void Workers::submit(const std::string& subject, Duration deadline, std::function<void()> work,
                     std::function<void(bool)> done) {
    if (in_progress_.contains(subject)) {
        done(false);
        return;
    }
    in_progress_[subject] = {std::move(done), loop_.after(deadline, [this, subject] { give_up(subject); })};
    const std::lock_guard lock(shared_->mutex);
    shared_->queue.emplace_back(subject, std::move(work));
    shared_->changed.notify_one();
    if (shared_->idle >= std::ssize(shared_->queue) || shared_->threads == most_threads_) return;
    try {
        std::thread([shared = shared_] { shared->serve(); }).detach();
        ++shared_->threads;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): out of pids; the deadline answers
    }
}

/// Work that never started is dropped. Work that hangs keeps its subject.
void Workers::give_up(const std::string& subject) {
    std::unique_lock lock(shared_->mutex);
    const bool dropped =
        std::erase_if(shared_->queue, [&](const auto& task) { return task.first == subject; }) > 0;
    lock.unlock();
    const auto done = std::exchange(in_progress_[subject].done, {});
    if (dropped) in_progress_.erase(subject);
    done(false);
}

void Workers::collect() {
    eventfd_t count = 0;
    ::eventfd_read(shared_->wake.get(), &count);
    std::unique_lock lock(shared_->mutex);
    const std::vector<std::string> finished = std::exchange(shared_->finished, {});
    lock.unlock();
    for (const std::string& subject : finished) {
        const auto entry = in_progress_.extract(subject);
        if (entry && entry.mapped().done) entry.mapped().done(true);
    }
}

}  // namespace jw
