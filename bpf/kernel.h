/* SPDX-License-Identifier: MIT OR GPL-2.0-only
 *
 * The kernel fields that the sensor reads, and nothing else. Offsets are found at load time (CO-RE), so
 * neither the order here nor the build host's kernel matters. Differences between kernels stay behind the
 * accessors at the end.
 */
#pragma once

#include <linux/types.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000

#define TASK_RUNNING 0x0000
#define TASK_INTERRUPTIBLE 0x0001
#define TASK_UNINTERRUPTIBLE 0x0002
#define TASK_NOLOAD 0x0400

#define MM_ANONPAGES 1
#define MM_SHMEMPAGES 3

/* In place of a siginfo, the kernel passes these for "from the running task" and "from the kernel". */
#define SEND_SIG_NOINFO 0
#define SEND_SIG_PRIV 1
#define SI_USER 0
#define SI_KERNEL 0x80

#define SIGPIPE 13
#define SIGXFSZ 25

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    __s64 counter;
} atomic64_t;

typedef struct {
    __u32 val;
} kuid_t;

struct cred {
    kuid_t uid;
};

struct rq {
    __u64 clock;
    __u64 clock_task;
};

struct cfs_rq {
    struct rq* rq;
};

struct sched_entity {
    __u64 exec_start;
    __u64 sum_exec_runtime;
    struct cfs_rq* cfs_rq;
};

struct sched_info {
    unsigned long long run_delay;
    unsigned long long last_queued;
};

struct task_io_accounting {
    __u64 read_bytes;
    __u64 write_bytes;
};

struct signal_struct {
    atomic_t live;
};

struct thread_info {
    __u32 cpu;
};

struct percpu_counter {
    __s64 count;
};

struct mm_struct {
    struct percpu_counter rss_stat[4];
};

struct mm_rss_stat {
    atomic64_t count[4];
};

struct mm_struct___before_6_2 {
    struct mm_rss_stat rss_stat;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state;
    unsigned int flags;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct* mm;
    int exit_code;
    int pid;
    int tgid;
    struct task_struct* real_parent;
    struct task_struct* group_leader;
    __u64 start_boottime;
    const struct cred* real_cred;
    char comm[16];
    struct signal_struct* signal;
    struct task_io_accounting ioac;
};

struct task_struct___before_5_14 {
    long state;
};

struct task_struct___before_5_16 {
    unsigned int cpu;
};

struct kernel_siginfo {
    int si_code;
};

struct seq_file;

struct bpf_iter_meta {
    struct seq_file* seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta* meta;
    struct task_struct* task;
};

#pragma clang attribute pop

static __always_inline __u32 task_state(struct task_struct* task) {
    if (bpf_core_field_exists(task->__state)) return task->__state;
    return (__u32)((struct task_struct___before_5_14*)task)->state;
}

static __always_inline __u32 task_cpu(struct task_struct* task) {
    if (bpf_core_field_exists(task->thread_info.cpu)) return task->thread_info.cpu;
    return ((struct task_struct___before_5_16*)task)->cpu;
}

/* The kernel adds a wait to run_delay only when it ends, and behind many threads one wait outlasts a tick.
 * last_queued is on the run queue's clock, which no helper returns. */
static __always_inline __u64 task_waited(struct task_struct* task) {
    const __u64 waited = task->sched_info.run_delay;
    const __u64 queued = task->sched_info.last_queued;
    if (!queued || task_state(task) != TASK_RUNNING || !bpf_core_field_exists(task->se.cfs_rq)) return waited;
    const __u64 clock = task->se.cfs_rq->rq->clock;
    return clock > queued ? waited + (clock - queued) : waited;
}

/* At least how long ago it last ran. The run queue's clock stands still on an idle CPU, and leaves interrupts
 * out, so it is behind. A sleeper that was moved is held against another CPU's clock; at worst, its last
 * tick is then reported late. */
static __always_inline __u64 task_rested(struct task_struct* task) {
    const __u64 last_ran = task->se.exec_start;
    if (!last_ran || !bpf_core_field_exists(task->se.cfs_rq)) return 0;
    const __u64 clock = task->se.cfs_rq->rq->clock_task;
    return clock > last_ran ? clock - last_ran : 0;
}

/* Read with a helper, since the verifier of 6.1 cannot walk an array of a typedef. Per-CPU counters lag, and
 * can dip below zero. */
#define RESIDENT_PAGES(mm, kind)                                                                    \
    ({                                                                                              \
        const __s64 pages =                                                                         \
            bpf_core_type_exists(struct mm_rss_stat)                                                \
                ? BPF_CORE_READ((struct mm_struct___before_6_2*)(mm), rss_stat.count[kind].counter) \
                : BPF_CORE_READ(mm, rss_stat[kind].count);                                          \
        pages > 0 ? (__u64)pages : 0;                                                               \
    })
