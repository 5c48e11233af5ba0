#pragma once

// The parts of sentences that a headline and its details share.

#include "agent/model/job.hpp"

namespace jw {

std::string cpus_of(const Job& job);
std::string limit_of(const Job& job);  // on its memory
std::string process(const std::string& name, Pid pid);
/// "SIGKILL"
std::string signal_name(int signal);

/// "kept 16 threads busy on 2 CPUs" or "used 4 CPUs, but was given 2", with the verbs in any tense.
std::string thread_offence(const Job& job, std::string_view keep, std::string_view use);
std::string io_offence(const Job& job, std::string_view verb);
/// "crashed with SIGSEGV", "got SIGKILL from bash (pid 7, user ann)"
std::string fate(const Job& job, int signal, const Death* death);
std::string oom_cause(const Job& job, const OomRecord& oom);

}  // namespace jw
