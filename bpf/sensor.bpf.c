/* SPDX-License-Identifier: MIT OR GPL-2.0-only
 *
 * The kernel already keeps, for each thread, the time that it ran and the time that it waited for a CPU.
 * So nothing here runs on a context switch:
 *
 *   sweep           once a tick, reports the totals of every process, and of each thread that may have run
 *   on_thread_exit  reports the final totals of a job's thread, so that short lives count too
 *   on_fork         makes a member's child a member, however it detaches later
 *   on_free         forgets a member
 *   on_signal       reports who signals a member
 *   on_oom          reports a member that the OOM killer chose
 *
 * Only totals are reported. The daemon subtracts, which keeps the accounting in one tested place and means
 * that a lost event can only make a job look smaller than it is.
 */
#include "kernel.h"

#include <bpf/bpf_tracing.h>

#include "records.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define NS_PER_TICK 10000000ULL

/* About 6,800 events. More rides out a longer stall of the daemon, and is locked memory. */
#define RING_BYTES (1 << 20)

/* CHLD, CONT, STOP, TSTP, TTIN, TTOU, URG and WINCH end nobody. */
#define HARMLESS_SIGNALS (0x7fULL << 17 | 1ULL << 28)

/* Processes in all jobs together. Only the table's buckets are allocated ahead, at 16 bytes each. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 65536);
    __type(key, __s32);
    __type(value, struct jw_member);
} members SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} events SEC(".maps");

/* Events that did not fit the ring, and processes that did not fit the table. */
__u64 lost = 0;

/* Set before each sweep: a thread that has slept for longer has nothing new to tell. */
__u64 dormant_after_ns = ~0ULL;

static __always_inline __u64 start_ticks(struct task_struct* task) {
    return task->group_leader->start_boottime / NS_PER_TICK;
}

static __always_inline struct jw_member* member_of(struct task_struct* task) {
    const __s32 pid = task->tgid;
    struct jw_member* member = bpf_map_lookup_elem(&members, &pid);
    return member && member->start_ticks == start_ticks(task) ? member : NULL;
}

static __always_inline __u64 job_of(const struct jw_member* member) {
    return member && !member->is_root ? member->job : 0;
}

/* Returns the job that the child has joined, or 0. */
static __always_inline __u64 inherit(struct task_struct* child, struct task_struct* parent) {
    const struct jw_member* elder = member_of(parent);
    if (!elder) return 0;
    const __s32 pid = child->tgid;
    const struct jw_member member = {.job = elder->job, .start_ticks = start_ticks(child)};
    if (bpf_map_update_elem(&members, &pid, &member, BPF_ANY)) __sync_fetch_and_add(&lost, 1);
    return member.job;
}

static __always_inline void read_name(struct jw_name* name, struct task_struct* task) {
    bpf_core_read(name->text, sizeof(name->text), &task->group_leader->comm);
}

static __always_inline void describe(struct jw_thread* thread, struct task_struct* task, __u64 job) {
    const __u32 state = task_state(task);
    struct mm_struct* mm = task->mm;
    thread->job = job;
    thread->started_ns = task->start_boottime;
    thread->ran_ns = task->se.sum_exec_runtime;
    thread->waited_ns = task_waited(task);
    thread->pid = task->tgid;
    thread->tid = task->pid;
    thread->uid = task->real_cred->uid.val;
    thread->cpu = task_cpu(task);
    thread->process_threads = (__u32)task->signal->live.counter;

    thread->blocked = (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
    read_name(&thread->process_name, task);
    if (bpf_core_field_exists(task->ioac.read_bytes)) {
        thread->read_bytes = task->ioac.read_bytes;
        thread->written_bytes = task->ioac.write_bytes;
    }
    if (mm) {
        thread->heap_pages = RESIDENT_PAGES(mm, MM_ANONPAGES);
        thread->shared_pages = RESIDENT_PAGES(mm, MM_SHMEMPAGES);
    }
}

/* The daemon drains the ring on each tick, and is woken in between only if it is filling up. */
static __always_inline void report(struct jw_event* event, struct task_struct* task, __u64 job) {
    describe(&event->thread, task, job);
    event->at_ns = bpf_ktime_get_boot_ns();
    const int filling = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > RING_BYTES / 4;
    if (bpf_ringbuf_output(&events, event, sizeof(*event),
                           filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP)) {
        __sync_fetch_and_add(&lost, 1);
    }
}

/* Most of a sweep's time goes on cache misses, and this reads a third of the lines that describe() does. The
 * first thread always reports, since it stands for its process; once it has exited, all do. */
static __always_inline int is_dormant(struct task_struct* task) {
    struct task_struct* leader = task->group_leader;
    return task_state(task) & TASK_INTERRUPTIBLE && leader != task && !(leader->flags & PF_EXITING) &&
           task_rested(task) > dormant_after_ns;
}

SEC("iter/task")
int sweep(struct bpf_iter__task* ctx) {
    struct task_struct* task = ctx->task;
    /* An exiting thread is on_thread_exit's to report. */
    if (!task || task->flags & (PF_KTHREAD | PF_EXITING) || is_dormant(task)) return 0;

    /* Inheriting here as well picks up the jobs of an earlier daemon, and stands in for a refused on_fork. */
    const struct jw_member* member = member_of(task);
    struct jw_thread thread = {};
    describe(&thread, task, member ? job_of(member) : inherit(task, task->real_parent));
    bpf_seq_write(ctx->meta->seq, &thread, sizeof(thread));
    return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct* parent, struct task_struct* child) {
    if (child->pid == child->tgid) inherit(child, parent);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct* task) {
    const __u64 job = job_of(member_of(task));
    if (!job) return 0;
    struct jw_event event = {.kind = JW_THREAD_EXIT};
    if (task->signal->live.counter == 0) event.signal = task->exit_code & 0x7f;
    report(&event, task, job);
    return 0;
}

/* Not in on_thread_exit: the thread that counts itself last can pass that hook before its siblings do. */
SEC("tp_btf/sched_process_free")
int BPF_PROG(on_free, struct task_struct* task) {
    const __s32 pid = task->pid;
    if (pid != task->tgid) return 0;
    const struct jw_member* member = bpf_map_lookup_elem(&members, &pid);
    if (member && member->start_ticks == task->start_boottime / NS_PER_TICK)
        bpf_map_delete_elem(&members, &pid);
    return 0;
}

/* The si_code that the target will see, but for the signals that only claim to come from the running task. */
static __always_inline int code_of(int signal, struct kernel_siginfo* info, struct task_struct* sender,
                                   struct task_struct* target) {
    __u64 address = (__u64)info;
    barrier_var(address);
    if (address == SEND_SIG_PRIV) return SI_KERNEL;
    if (address != SEND_SIG_NOINFO) return BPF_CORE_READ(info, si_code);
    /* This is kill(2) on recent kernels. On all, it is also a failed write, or a parent's death. */
    if ((signal == SIGPIPE || signal == SIGXFSZ) && sender->tgid == target->tgid) return SI_KERNEL;
    return sender->flags & (PF_KTHREAD | PF_EXITING) ? JW_NO_CODE : SI_USER;
}

SEC("tp_btf/signal_generate")
int BPF_PROG(on_signal, int signal, struct kernel_siginfo* info, struct task_struct* target) {
    if (signal < 1 || signal > 31 || HARMLESS_SIGNALS >> signal & 1) return 0;
    const __u64 job = job_of(member_of(target));
    if (!job) return 0;

    struct task_struct* sender = bpf_get_current_task_btf();
    struct jw_event event = {
        .kind = JW_SIGNAL, .signal = signal, .code = code_of(signal, info, sender, target)};
    const struct jw_member* member = member_of(sender);
    event.sender_pid = sender->tgid;
    event.sender_uid = sender->real_cred->uid.val;
    event.sender_in_job = member && member->job == job;
    read_name(&event.sender_name, sender);
    report(&event, target, job);
    return 0;
}

SEC("tp_btf/mark_victim")
int BPF_PROG(on_oom, struct task_struct* victim) {
    const __u64 job = job_of(member_of(victim));
    if (!job) return 0;
    struct jw_event event = {.kind = JW_OOM_VICTIM};
    report(&event, victim, job);
    return 0;
}
