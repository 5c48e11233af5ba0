// Small programs that misbehave, or only seem to, each in one known way: `workload NAME NUMBER...`.
// Each prints "ready" once it is in its steady state, and none lives longer than ten minutes.

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Numbers = std::vector<long>;

constexpr unsigned longest_life_s = 600;

void ready() {
    std::puts("ready");
    static_cast<void>(std::fflush(stdout));
}

[[noreturn]] void rest() {
    for (;;) ::pause();
}

void spin_until(Clock::time_point end) {
    while (Clock::now() < end) {
    }
}

void spin() {
    spin_until(Clock::time_point::max());
}

/// Uses this much CPU time, however long that takes.
void work(std::chrono::microseconds amount) {
    const auto used = [] {
        timespec time{};
        ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    };
    for (const auto end = used() + amount; used() < end;) {
    }
}

/// They are all created before any starts, since creating threads among busy ones is slow.
void start_threads(long count, const std::function<void(long)>& body) {
    static std::atomic<bool> go = false;
    for (long i = 0; i < count; ++i) {
        std::thread([body, i] {
            go.wait(false);
            body(i);
        }).detach();
    }
    go = true;
    go.notify_all();
}

void start_process(const std::function<void()>& body) {
    if (::fork() != 0) return;
    ::alarm(longest_life_s);
    body();
    ::_exit(0);
}

void touch(void* memory, std::size_t bytes) {
    if (memory == MAP_FAILED) ::_exit(3);
    for (std::size_t at = 0; at < bytes; at += 4096) static_cast<volatile char*>(memory)[at] = 1;
}

std::size_t mib(long count) {
    return static_cast<std::size_t>(count) << 20U;
}

void* allocate(long megabytes, int flags) {
    void* memory = ::mmap(nullptr, mib(megabytes), PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    touch(memory, mib(megabytes));
    return memory;
}

void spinners(const Numbers& n) {
    start_threads(n.at(0), [](long) { spin(); });
}

/// N processes at all times, each of which works for 5 ms and then starts its successor.
void churn(const Numbers& n) {
    const auto end = Clock::now() + std::chrono::seconds(longest_life_s);

    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (long i = 0; i < n.at(0); ++i) {
        start_process([end] {
            while (Clock::now() < end && ::fork() <= 0) work(5ms);
        });
    }
    ready();
    while (::wait(nullptr) > 0) {
    }
}

/// One busy thread, and N that wake five times a second for some microseconds: together, or staggered.
void sleepers(const Numbers& n) {
    start_threads(n.at(0), [n, start = Clock::now()](long i) {
        const auto offset = std::chrono::microseconds(n.at(2) != 0 ? 200'000 * i / n.at(0) : 0);
        for (;;) {
            std::this_thread::sleep_until(start + offset +
                                          200ms * ((Clock::now() - start - offset) / 200ms + 1));
            work(std::chrono::microseconds(n.at(1)));
        }
    });
    std::thread(spin).detach();
}

/// N threads that are busy for one second in every so many.
void bursts(const Numbers& n) {
    start_threads(n.at(0), [n, start = Clock::now()](long) {
        for (auto next = start + 1s;; next += std::chrono::seconds(n.at(1))) {
            std::this_thread::sleep_until(next);
            spin_until(next + 1s);
        }
    });
}

/// N threads that each have 4 ms of work to do in every 40, and fall behind if they are kept waiting.
void light(const Numbers& n) {
    start_threads(n.at(0), [n, start = Clock::now()](long i) {
        for (auto next = start + 40ms * i / n.at(0);; next += 40ms) {
            std::this_thread::sleep_until(next);
            work(4ms);
        }
    });
}

/// N busy threads, all on the CPU where the process started.
void pinned(const Numbers& n) {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
    ::sched_setaffinity(0, sizeof one, &one);
    spinners(n);
}

/// N busy threads that keep asking for every CPU.
void escapers(const Numbers& n) {
    start_threads(n.at(0), [](long) {
        cpu_set_t all{};
        std::memset(&all, 0xff, sizeof all);
        for (;; spin_until(Clock::now() + 2s)) ::sched_setaffinity(0, sizeof all, &all);
    });
}

/// N threads in uninterruptible sleep: each waits for a vfork child, which shares a heap of so many MiB.
void blocked(const Numbers& n) {
    allocate(n.at(1), MAP_PRIVATE);
    start_threads(n.at(0), [](long) {
        std::vector<char> stack(1U << 16U);
        const auto child = [](void*) -> int {
            ::prctl(PR_SET_PDEATHSIG, SIGKILL);
            rest();
        };
        ::clone(child, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, nullptr);
    });
}

/// So many MiB of heap, and N children that inherit it.
void heap(const Numbers& n) {
    allocate(n.at(0), MAP_PRIVATE);
    for (long i = 0; n.size() > 1 && i < n[1]; ++i) start_process(rest);
}

/// One segment of so many MiB, which N processes all touch.
void shared(const Numbers& n) {
    void* segment = allocate(n.at(0), MAP_SHARED);
    for (long i = 1; i < n.at(1); ++i) {
        start_process([&] {
            touch(segment, mib(n.at(0)));
            rest();
        });
    }
}

/// Maps its standard input and reads every page.
void mapper(const Numbers& /*n*/) {
    const auto size = static_cast<std::size_t>(::lseek(STDIN_FILENO, 0, SEEK_END));
    const auto* file =
        static_cast<volatile const char*>(::mmap(nullptr, size, PROT_READ, MAP_SHARED, STDIN_FILENO, 0));
    for (std::size_t at = 0; at < size; at += 4096) static_cast<void>(file[at]);
}

/// Ignores TERM, and keeps 16 processes busy that fork without pause, in a session of their own.
void hydra(const Numbers& /*n*/) {
    static_cast<void>(std::signal(SIGTERM, SIG_IGN));
    start_process([] {
        ::setsid();
        churn({16});
    });
}

void crash(const Numbers& /*n*/) {
    touch(::mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

/// Fills so many MiB, ten at a time, and gives each ten back with MADV_FREE, as allocators do.
void lazy(const Numbers& n) {
    constexpr std::size_t part = 10U << 20U;
    for (long filled = 0; filled < n.at(0); filled += 10) {
        void* memory = ::mmap(nullptr, part, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        std::memset(memory, 1, part);
        ::madvise(memory, part, MADV_FREE);
    }
}

/// Gives back N MiB lazily, holds M, and works until NUMA balancing has marked both.
void aged(const Numbers& n) {
    ::madvise(allocate(n.at(0), MAP_PRIVATE), mib(n.at(0)), MADV_FREE);
    allocate(n.at(1), MAP_PRIVATE);
    work(3s);
}

/// N threads that each wake twice a second, and do nothing.
void dozers(const Numbers& n) {
    start_threads(n.at(0), [](long i) {
        std::this_thread::sleep_for(i * 7ms);
        for (;;) std::this_thread::sleep_for(500ms);
    });
}

/// Prints how often a second `step` can be done, over so many seconds, and exits.
[[noreturn]] void time_steps(long seconds, const std::function<void()>& step) {
    long steps = 0;
    for (const auto end = Clock::now() + seconds * 1s; Clock::now() < end; ++steps) step();
    std::printf("%ld\n", steps / seconds);
    static_cast<void>(std::fflush(stdout));
    ::_exit(0);
}

void ping_pong(const Numbers& n) {
    std::array<int, 2> there{};
    std::array<int, 2> back{};
    char ball = 0;
    if (::pipe(there.data()) != 0 || ::pipe(back.data()) != 0) ::_exit(1);
    if (::fork() == 0) {
        ::close(there[1]);
        while (::read(there[0], &ball, 1) == 1 && ::write(back[1], &ball, 1) == 1) continue;
        ::_exit(0);
    }
    time_steps(n.at(0), [&] {
        if (::write(there[1], &ball, 1) != 1 || ::read(back[0], &ball, 1) != 1) ::_exit(1);
    });
}

void forks(const Numbers& n) {
    time_steps(n.at(0), [] {
        if (::fork() == 0) ::_exit(0);
        ::wait(nullptr);
    });
}

/// N threads, one after the other, that end at once.
void mayflies(const Numbers& n) {
    for (long i = 0; i < n.at(0); ++i) std::thread([] {}).join();
}

}  // namespace

int main(int argc, char** argv) {
    const std::map<std::string, std::function<void(const Numbers&)>> workloads{
        {"spin", spinners},
        {"churn", churn},
        {"sleepers", sleepers},
        {"bursts", bursts},
        {"light", light},
        {"pinned", pinned},
        {"escape", escapers},
        {"blocked", blocked},
        {"heap", heap},
        {"shared", shared},
        {"map", mapper},
        {"hydra", hydra},
        {"crash", crash},
        {"dozing", dozers},
        {"lazy", lazy},
        {"aged", aged},
        {"pingpong", ping_pong},
        {"forks", forks},
        {"mayflies", mayflies},
        {"idle", [](const Numbers& n) { start_threads(n.at(0), [](long) { rest(); }); }},
        {"huge", [](const Numbers& n) { allocate(n.at(0), MAP_PRIVATE | MAP_HUGETLB); }}};
    if (argc < 2 || !workloads.contains(argv[1])) return 2;
    Numbers numbers;
    for (int i = 2; i < argc; ++i) numbers.push_back(std::stol(argv[i]));
    ::alarm(longest_life_s);
    workloads.at(argv[1])(numbers);
    ready();
    rest();
}
