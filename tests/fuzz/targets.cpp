#include "tests/fuzz/targets.hpp"

#include "agent/base/text.hpp"
#include "agent/config/config.hpp"
#include "agent/foreign/facts.hpp"
#include "agent/foreign/layout.hpp"
#include "agent/proc/kernel_log.hpp"
#include "agent/proc/memory.hpp"
#include "agent/proc/process.hpp"
#include "agent/sched/admission.hpp"
#include "agent/sched/queue.hpp"
#include "agent/sched/simulation.hpp"
#include "agent/script/directives.hpp"
#include "agent/script/environment.hpp"
#include "agent/script/options.hpp"
#include "agent/script/submission.hpp"
#include "agent/wire/codec.hpp"
#include "agent/wire/messages.hpp"
#include "agent/wire/queue_views.hpp"
#include "agent/wire/verdict.hpp"
#include "agent/wire/views.hpp"
#include "topology/discover.hpp"

namespace jw::test {
namespace {

constexpr WallTime noon{20'000 * 24h};

const Topology& machine() {
    static const Topology topology = *load_topology("pack:2 numa:1(memory=8GiB) core:4 pu:2");
    return topology;
}

const Settings& site() {
    static const Settings settings = parse_settings(
                                         "resource.tmp.size = '1G'\nqos.a.per_user.cpus = "
                                         "12\naccount.b.users = ['0']\n[[device]]\nname = 'gpu'\ncount = 2",
                                         "")
                                         ->settings;
    return settings;
}

/// As the daemon does with a submission, up to the start of the process.
Result<> schedule(const Request& request, const Launch& launch, const Settings& settings) {
    Queue queue(machine(), settings.scheduler, 11s);
    Job job{.key = JobKey{1}, .submitted = noon};
    job.request = JW_TRY(admit(request, job.owner, settings.scheduler, queue.inventory())).request;
    if (!job.request.array.empty()) job.array = {1, job.request.array};
    JW_TRY(queue.check_room(job));
    queue.add(job, [](JobRef) { return Progress::succeeded; });
    for (const Grant& grant : queue.pass(noon, machine().cpus).grants) {
        Job started = job;
        grant.apply_to(started, noon);
        started.task = grant.job;
        job_environment(started, launch, settings, {.devices = queue.inventory().devices()});
    }
    queue.explain(job.ref(), noon + 1h);
    return {};
}

Result<> submit(const Wishes& wishes) {
    wishes_json(wishes, warnings_of(wishes));
    return schedule(JW_TRY(request_of(wishes)), {.environment = exported(wishes, {"A=1"}, {})}, site());
}

Result<> script(std::string_view input) {
    Wishes wishes{.now = noon};
    const std::string text = JW_TRY(clean_script(input));
    interpreter_of(text, "");
    JW_TRY(read_directives(text, "job", wishes));
    foresee(text, "job", wishes);
    return submit(wishes);
}

Result<> options(std::string_view input) {
    std::vector<Word> words;
    for (const std::string_view word : split(input, "\n")) words.push_back({std::string(word)});
    Wishes wishes{.now = noon};
    JW_TRY(read_options(words, input.size() % 2 == 0 ? Front::batch : Front::step, wishes));
    return submit(wishes);
}

Result<> settings(std::string_view input) {
    return schedule({.cpus = 0}, {}, JW_TRY(parse_settings(input, "file")).settings);
}

Result<> message(std::string_view input) {
    const Call call = JW_TRY(decode<Call>(input));
    JobRef::parse(call.id);
    best_effort(check_launch(call.launch.value_or(Launch{})));
    return schedule(call.request.value_or(Request{}), call.launch.value_or(Launch{}), site());
}

Result<> workload(std::string_view input) {
    const auto log = JW_TRY(parse_swf(input, "log"));
    simulate(log, 8, {}, [](std::size_t) {});
    return {};
}

Result<> verdict(std::string_view input) {
    const Story story = tell_story({JW_TRY(read_verdict(input))}, "verdict_dir");
    why_killed_page(story, Charset::unicode);
    report_page(story, Charset::ascii);
    report_json(story);
    return {};
}

Result<> answer(std::string_view input) {
    for (const AnswerFormat format :
         {AnswerFormat::scontrol, AnswerFormat::bjobs, AnswerFormat::qstat, AnswerFormat::keys}) {
        if (const auto facts = parse_answer(format, input, "7", "n1"))
            map_slurm_cpus(facts->cpu_ids, facts->slots, machine());
    }
    best_effort(parse_sacct(input));
    best_effort(parse_slurm_node(input));
    slurm_allocates_memory(input);
    job_in_title(input);
    place_cgroup(input, site().layouts);
    parse_stat(input);
    least_heap(input);
    OomReportParser log;
    for (const std::string_view record : split(input, "\n")) log.feed(record);
    return {};
}

template <auto target>
void whatever_comes(std::string_view input) {
    if (const Result<> outcome = target(input); !outcome) static_cast<void>(outcome.error().message());
}

}  // namespace

const std::map<std::string, void (*)(std::string_view)>& fuzz_targets() {
    static const std::map<std::string, void (*)(std::string_view)> targets{
        {"scripts", whatever_comes<script>},     {"options", whatever_comes<options>},
        {"settings", whatever_comes<settings>},  {"messages", whatever_comes<message>},
        {"workloads", whatever_comes<workload>}, {"verdicts", whatever_comes<verdict>},
        {"answers", whatever_comes<answer>}};
    return targets;
}

}  // namespace jw::test
