#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sensor.skel.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"
#include "agent/os/system.hpp"
#include "agent/proc/process.hpp"
#include "agent/sensor/sensor.hpp"
#include "bpf/records.h"

namespace jw {
namespace {

using Skeleton = std::unique_ptr<sensor_bpf, decltype(&sensor_bpf__destroy)>;
using Ring = std::unique_ptr<ring_buffer, decltype(&ring_buffer__free)>;

struct OptionalHook {
    Hook hook;
    const char* program;
    std::string_view without;
};

constexpr std::array optional_hooks{
    OptionalHook{Hook::fork, "on_fork", "processes that live for less than a tick are not measured"},
    OptionalHook{Hook::exit, "on_thread_exit",
                 "short-lived threads, and children that signals end, are not seen"},
    OptionalHook{Hook::signal, "on_signal", "the senders of signals are not named"},
    OptionalHook{Hook::oom, "on_oom", "OOM victims are known only from the kernel's log"}};

/// Loads and attaches the sweep with `hooks`.
Result<Skeleton> load(const std::vector<Hook>& hooks) {
    Skeleton skeleton(sensor_bpf__open(), sensor_bpf__destroy);
    if (!skeleton) return errno_error("open", "the BPF programs");
    for (const OptionalHook& optional : optional_hooks) {
        bpf_program* program = bpf_object__find_program_by_name(skeleton->obj, optional.program);
        bpf_program__set_autoload(program, contains(hooks, optional.hook));
    }
    if (sensor_bpf__load(skeleton.get()) != 0) {
        return errno_error("load", "the BPF programs")
            .with_hint(::geteuid() != 0 ? "that takes root"
                                        : "that takes Linux 5.8 with BTF, and no lockdown");
    }
    if (sensor_bpf__attach(skeleton.get()) != 0) return errno_error("attach", "the BPF programs");
    return skeleton;
}

Comm comm_of(const jw_name& name) {
    Comm comm{};
    std::memcpy(comm.data(), name.text, strnlen(name.text, comm.size() - 1));
    return comm;
}

Duration nanoseconds(std::uint64_t count) {
    return Duration(static_cast<Duration::rep>(count));
}

ThreadReading reading_of(const jw_thread& thread) {
    static const auto page_size = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
    return {.job = JobKey{thread.job},
            .pid = thread.pid,
            .tid = thread.tid,
            .uid = thread.uid,
            .cpu = static_cast<int>(thread.cpu),
            .blocked = thread.blocked != 0,
            .started = Instant(nanoseconds(thread.started_ns)),
            .ran = nanoseconds(thread.ran_ns),
            .waited = nanoseconds(thread.waited_ns),
            .read = {thread.read_bytes},
            .written = {thread.written_bytes},
            .resident_heap = {thread.heap_pages * page_size},
            .resident_shared = {thread.shared_pages * page_size},
            .process_name = comm_of(thread.process_name),
            .process_threads = static_cast<int>(thread.process_threads)};
}

SignalSent signal_of(const jw_event& event, const ThreadReading& target, Instant at) {
    SignalSent sent{.job = target.job, .target = target.pid, .signal = event.signal, .at = at};
    // With any other code, the running task is only whoever the kernel was working for.
    const bool asked_for = event.code == SI_USER || event.code == SI_TKILL || event.code == SI_QUEUE;
    sent.from_kernel = event.code > 0;
    if (asked_for) {
        sent.sender = {.pid = event.sender_pid,
                       .uid = event.sender_uid,
                       .name = printable(comm_of(event.sender_name)),
                       .in_job = event.sender_in_job != 0};
    }
    return sent;
}

int on_event(void* context, void* data, std::size_t /*size*/) {
    Events& events = *static_cast<Events*>(context);
    const auto& event = *static_cast<const jw_event*>(data);
    const ThreadReading thread = reading_of(event.thread);
    const Instant at(nanoseconds(event.at_ns));
    if (event.kind == JW_THREAD_EXIT) events.exits.push_back({thread, at, event.signal});
    if (event.kind == JW_SIGNAL) events.signals.push_back(signal_of(event, thread, at));
    if (event.kind == JW_OOM_VICTIM) {
        events.victims.push_back({.job = thread.job,
                                  .pid = thread.pid,
                                  .name = printable(thread.process_name),
                                  .heap = thread.resident_heap,
                                  .shared = thread.resident_shared});
    }
    // Jobs can make events as fast as we take them, so one drain is bounded. libbpf stops on an error.
    constexpr std::size_t most_events = 32768;
    return events.exits.size() + events.signals.size() < most_events ? 0 : -EAGAIN;
}

class EbpfSensor final : public Sensor {
public:
    EbpfSensor(Skeleton skeleton, std::vector<Hook> hooks)
        : skeleton_(std::move(skeleton)),
          hooks_(std::move(hooks)),
          ring_(ring_buffer__new(bpf_map__fd(skeleton_->maps.events), on_event, &events_, nullptr),
                ring_buffer__free) {}

    [[nodiscard]] SensorKind kind() const override { return SensorKind::ebpf; }

    Result<> follow(JobKey job, ProcessId process, Role role) override {
        const jw_member member{.job = static_cast<std::uint64_t>(job),
                               .start_ticks = process.start_ticks,
                               .is_root = role == Role::root ? 1U : 0U};
        if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.members), &process.pid, &member, BPF_ANY) != 0) {
            return errno_error("add a job to", "the BPF table of processes");
        }
        return {};
    }

    Result<> sweep(Sweep& sweep) override {
        const Instant last = std::exchange(sweep.at, now());
        const bool whole = !std::exchange(finished_, false) || sweep.at - last_whole_ >= Sweep::whole_every;
        if (whole) last_whole_ = sweep.at;
        // Twice the time since the last sweep allows for the time that this one takes.
        skeleton_->data->dormant_after_ns =
            static_cast<std::uint64_t>((whole ? Duration::max() : 2 * (sweep.at - last)).count());
        sweep.threads.clear();
        const Fd iterator(bpf_iter_create(bpf_link__fd(skeleton_->links.sweep)));
        if (!iterator) return errno_error("start", "the BPF task iterator");
        // The kernel writes whole records, and the buffer is a whole number of them.
        for (;;) {
            const ssize_t got = ::read(iterator.get(), buffer_.data(), buffer_.size() * sizeof(jw_thread));
            finished_ = got == 0;
            if (finished_) return {};
            if (got < 0 && errno != EAGAIN && errno != EINTR)
                return errno_error("read", "the BPF task iterator");
            const std::size_t count = got > 0 ? static_cast<std::size_t>(got) / sizeof(jw_thread) : 0;
            for (std::size_t i = 0; i < count; ++i) sweep.threads.push_back(reading_of(buffer_[i]));
        }
    }

    Events drain() override {
        ring_buffer__consume(ring_.get());
        return std::exchange(events_, {});
    }

    [[nodiscard]] int wake_fd() const override { return bpf_map__fd(skeleton_->maps.events); }
    [[nodiscard]] std::uint64_t lost_events() const override { return skeleton_->bss->lost; }
    [[nodiscard]] bool sees_deaths() const override {
        return contains(hooks_, Hook::fork) && contains(hooks_, Hook::exit);
    }
    [[nodiscard]] bool sees_signals() const override { return contains(hooks_, Hook::signal); }

    /// A field that moved in a way that CO-RE missed reads as zero or as noise. Our own thread shows it.
    Result<> check() {
        if (!ring_) return fail("cannot map the BPF ring buffer");
        const auto before = JW_TRY(own_times());
        Sweep all;
        JW_TRY(sweep(all));
        finished_ = false;  // the caller has yet to see a whole one
        const auto after = JW_TRY(own_times());
        const auto own = std::ranges::find(all.threads, ::gettid(), &ThreadReading::tid);
        if (own == all.threads.end()) {
            return fail("the BPF sweep does not find the daemon")
                .with_hint("it must run in the host's PID namespace");
        }
        if (own->ran < before.first || own->ran > after.first || own->waited < before.second ||
            own->waited > after.second) {
            return fail("the BPF sweep disagrees with /proc about the daemon's own CPU time");
        }
        return {};
    }

private:
    static Result<std::pair<Duration, Duration>> own_times() {
        const auto times = read_schedstat("/proc/thread-self");
        return times ? Result(*times) : fail("cannot read /proc/thread-self/schedstat");
    }

    Skeleton skeleton_;
    std::vector<Hook> hooks_;
    Events events_;
    Ring ring_;
    Instant last_whole_{};
    bool finished_ = false;
    std::vector<jw_thread> buffer_ = std::vector<jw_thread>(1024);
};

}  // namespace

Result<std::unique_ptr<Sensor>> open_ebpf_sensor(const std::vector<Hook>& hooks_off) {
    // A refusal is expected and reported in our own words; the verifier's log is for developers.
    if (!environment_variable("JOBWARDEN_BPF_LOG")) libbpf_set_print(nullptr);
    std::vector<Hook> hooks;
    for (const OptionalHook& optional : optional_hooks) {
        if (!contains(hooks_off, optional.hook)) hooks.push_back(optional.hook);
    }
    auto skeleton = load(hooks);
    if (!skeleton) {
        JW_TRY(load({}));
        std::erase_if(hooks, [](Hook hook) { return !load({hook}); });
        skeleton = load(hooks);
    }
    Skeleton loaded = JW_TRY(std::move(skeleton));
    auto sensor = std::make_unique<EbpfSensor>(std::move(loaded), hooks);
    JW_TRY(sensor->check());
    for (const OptionalHook& optional : optional_hooks) {
        if (contains(hooks, optional.hook)) continue;
        const bool refused = !contains(hooks_off, optional.hook);
        sensor->degraded |= refused;
        sensor->limitations.push_back(
            {Area::sensor, fmt::format("no eBPF {} hook: {}", name_of(optional.hook), optional.without),
             refused ? "see the verifier's log: sudo JOBWARDEN_BPF_LOG=1 jobwarden"
                     : "take it out of agent.hooks_off, then: sudo systemctl restart jobwarden"});
    }
    return std::unique_ptr<Sensor>(std::move(sensor));
}

}  // namespace jw
