/* SPDX-License-Identifier: MIT OR GPL-2.0-only
 *
 * What passes between the BPF programs and their loader. */
#pragma once

#include <linux/types.h>

/* A process of a job, keyed by its pid. */
struct jw_member {
    __u64 job;
    __u64 start_ticks; /* tells it from an earlier process with that pid */
    __u64 is_root;     /* it supervises the job: its children are members, but it is not charged */
};

struct jw_name {
    char text[16];
};

struct jw_thread {
    __u64 job; /* 0: none */
    __u64 started_ns;
    __u64 ran_ns;
    __u64 waited_ns;
    __u64 read_bytes;
    __u64 written_bytes;
    __u64 heap_pages;
    __u64 shared_pages;
    __s32 pid;
    __s32 tid;
    __u32 uid;
    __u32 process_threads;
    __u32 cpu;
    __u32 blocked;
    struct jw_name process_name;
};

enum jw_event_kind { JW_THREAD_EXIT, JW_SIGNAL, JW_OOM_VICTIM };

/* An si_code that the kernel does not use. */
#define JW_NO_CODE (-1000)

struct jw_event {
    struct jw_thread thread; /* whom it happened to */
    __u64 at_ns;
    __u32 kind;
    __s32 signal;
    __s32 code; /* si_code; this and the sender are only for JW_SIGNAL */
    __s32 sender_pid;
    __u32 sender_uid;
    __u32 sender_in_job;
    struct jw_name sender_name;
};
