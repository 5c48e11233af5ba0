#pragma once
// What a running script can read of its job.

#include <string>
#include <string_view>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/model/settings.hpp"

namespace jw {

/// NAME=VALUE entries.
class Environment {
public:
    explicit Environment(std::vector<std::string> entries) : entries_(std::move(entries)) {}

    [[nodiscard]] std::optional<std::string> get(std::string_view name) const;
    void set(std::string_view name, std::string_view value);
    void set(std::string_view name, long value) { set(name, std::to_string(value)); }
    void unset(std::string_view name);

    /// Sets a variable that the user has not. JOBWARDEN_PRESETS remembers which, so that a step or a job
    /// submitted from this one does not take it for the user's choice.
    void preset(std::string_view name, std::string_view value);
    void drop_presets();

    /// Sets the presets that count threads anew.
    void resize_presets(int threads);

    /// What is left of the job, if any, from inside which this one was submitted.
    void drop_job();

    [[nodiscard]] const std::vector<std::string>& entries() const { return entries_; }

private:
    std::vector<std::string> entries_;
};

/// Where and how a job is about to run.
struct Surroundings {
    std::string scratch{};
    std::string fronts{};  // the directory of sbatch and its kin, if it is installed

    std::vector<Device> devices{};  // all of the node's
    bool hides_devices = false;     // a device cgroup keeps the others from the job
    bool has_cpuset = false;
};

std::vector<std::string> job_environment(const Job& job, const Launch& launch, const Settings& settings,
                                         const Surroundings& around);

/// The node's name once for each slot, for LSF and PBS; otherwise nothing.
std::string host_file(const Job& job);
constexpr std::string_view host_file_name = ".hosts";

}  // namespace jw
