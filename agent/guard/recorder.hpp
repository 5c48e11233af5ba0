#pragma once

#include <map>
#include <optional>

#include "agent/store/recording.hpp"

namespace jw {

/// The flight recorder: gathers each job's samples into clips, and writes them out. Its troubles are logged,
/// and never stop anything else.
class Recorder {
public:
    Recorder(std::string path, const RecorderSettings& settings)
        : path_(std::move(path)), settings_(settings) {}
    ~Recorder() { best_effort(flush()); }
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    void add(const Job& job, const Sample& sample);
    void finish(JobKey job);

    /// Writes out every open clip, and returns the file's path.
    Result<std::string> flush();

    void trim();

private:
    Result<Recording*> recording();
    void check(const Result<>& outcome);

    std::string path_;
    const RecorderSettings& settings_;
    std::optional<Recording> recording_;
    std::map<JobKey, Clip> open_;
    bool failing_ = false;
};

}  // namespace jw
