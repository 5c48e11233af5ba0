// The shipped rules and dashboards, under a real Prometheus that scrapes a real daemon.

#include <netinet/in.h>
#include <sys/socket.h>

#include <set>

#include "agent/base/text.hpp"
#include "agent/os/fd.hpp"
#include "tests/e2e/guest.hpp"

namespace jw::test {
namespace {

const std::string exporters = JOBWARDEN_SOURCE_DIR "/exporters";

/// Prometheus or Alertmanager, on a port of its own choice.
class Server {
public:
    Server(Words command, const std::string& log) {
        command.emplace_back("--web.listen-address=127.0.0.1:0");
        process_.emplace(command, std::nullopt, log);
        constexpr std::string_view announcement = "\"Listening on\" address=";
        await(command.front() + " to listen",
              [&] { return slurp(log).find("TLS is disabled") != std::string::npos; });
        const std::string text = slurp(log);
        address =
            split(std::string_view(text).substr(text.find(announcement) + announcement.size()), "\n").front();
    }

    std::string address;

private:
    std::optional<Background> process_;
};

Server start_prometheus(const std::string& directory, const std::string& metrics_url,
                        const std::string& more = "") {
    spit(directory + "/prometheus.yml",
         fmt::format("global: {{scrape_interval: {0}, evaluation_interval: {0}}}\nrule_files: "
                     "['{1}/prometheus/*.rules.yml']\n"
                     "scrape_configs: [{{job_name: nodes, static_configs: [{{targets: ['{2}'], labels: "
                     "{{instance: n1}}}}]}}]\n{3}",
                     guest() ? "5s" : "1s", exporters, split(metrics_url, "/").at(1), more));
    return {{"prometheus", "--config.file=" + directory + "/prometheus.yml",
             "--storage.tsdb.path=" + directory + "/tsdb"},
            directory + "/prometheus.log"};
}

/// Of every panel and every variable, with Grafana's variables filled in.
Words dashboard_queries(const std::string& job) {
    Words queries;
    for (const auto& file : std::filesystem::directory_iterator(exporters + "/grafana")) {
        if (file.path().extension() != ".json") continue;
        const Json dashboard = Json::parse(slurp(file.path()));
        for (const Json& panel : dashboard["panels"]) {
            for (const Json& target : panel["targets"]) queries.push_back(target["expr"]);
        }
        for (const Json& variable : dashboard["templating"]["list"]) {
            const std::string query = variable["query"];  // label_values(SERIES, LABEL)
            if (variable["type"] == "query")
                queries.push_back(query.substr(query.find('(') + 1, query.rfind(',') - query.find('(') - 1));
        }
    }
    for (std::string& query : queries) {
        for (const auto& [name, value] :
             Keys{{"$instance", "n1"}, {"$jobid", job}, {"$__rate_interval", "1m"}, {"$__range", "1h"}})
            query = replace_all(query, name, value);
    }
    return queries;
}

std::set<std::string> metric_names(const std::string& text, const std::string& before) {
    std::set<std::string> found;
    for (auto at = text.find(before + "jobwarden_"); at != std::string::npos;
         at = text.find(before + "jobwarden_", at)) {
        at += before.size();
        found.insert(text.substr(at, text.find_first_of(" `", at) - at));
    }
    return found;
}

using Monitoring = Node;

TEST_F(Monitoring, EveryPanelHasDataAndTheReferenceListsExactlyWhatIsExported) {
    start({with_metrics,
           {"policy.threads.action", "'warn'"},
           {"policy.strays.action", "'observe'"},
           {"policy.strays.after", "'1s'"},
           {"policy.strays.min_use", "0.05"},
           {"resource.matlab.count", "2"}});
    const Server prometheus = start_prometheus(directory, query({"status"})["metrics_url"]);
    const auto has_data = [&](const std::string& expression) {
        const Json answer = Json::parse(run({"curl", "--silent", "--noproxy", "*", "--data-urlencode",
                                             "query=" + expression, prometheus.address + "/api/v1/query"})
                                            .out,
                                        nullptr, false);
        if (answer.contains("error")) throw std::runtime_error(expression + ": " + answer["error"].dump());
        return answer.contains("data") && !answer["data"]["result"].empty();
    };
    await("a scrape before the first action", [&] { return has_data("jobwarden_actions_total"); });
    const Background stray(
        {"taskset", "-c", std::to_string(*std::next(cpus.begin())), "workload", "spin", "1"}, ann);
    const std::string job = submit("workload spin 16", {"--mem", "100M", "-t", "5"});
    submit("true", {"-c", "2"});
    cancel(submit("true", {"-c", "2"}));

    const Words queries = dashboard_queries(job);
    EXPECT_GT(queries.size(), 50U);
    for (const std::string& expression : queries)
        await("data for " + expression, [&] { return has_data(expression); });
    spit(path("metrics"), scrape());
    EXPECT_EQ(metric_names(slurp(path("metrics")), "# TYPE "),
              metric_names(slurp(JOBWARDEN_SOURCE_DIR "/docs/metrics.md"), "`"));
    const Ran checked = run({"sh", "-c", "promtool check metrics <" + path("metrics")});
    EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
}

TEST_F(Monitoring, AnEndedJobsLastValuesWaitForAScrape) {
    start({with_metrics, {"metrics.linger", "'0s'"}});
    const std::string brief = submit("true");
    ending(brief);
    const std::string later = submit("sleep 600");
    watch_for(later, beat);
    const std::string page = scrape();
    EXPECT_EQ(metric(page, "jobwarden_job_running{jobid=\"" + brief), 0);
    EXPECT_TRUE(metric(page, "jobwarden_job_cpu_seconds_total{jobid=\"" + brief));
    EXPECT_EQ(metric(page, R"(jobwarden_ended_jobs_total{state="completed",reason="none"})"), 1);
    await("its series to go", [&] { return !metric(scrape(), "jobwarden_job_running{jobid=\"" + brief); });
}

TEST_F(Monitoring, TheSeriesOfJobsAreBoundedAndCanBeTurnedOff) {
    start({with_metrics, {"metrics.max_jobs", "1"}});
    submit("sleep 600");
    watch_for(submit("sleep 600"), beat);
    EXPECT_EQ(metric(scrape(), "jobwarden_omitted_jobs"), 1);
    EXPECT_THAT(scrape(), Not(HasSubstr("jobid=\"2\"")));
    configure({with_metrics, {"metrics.per_job", "false"}});
    reload();
    await("the series to go", [&] { return scrape().find("jobid") == std::string::npos; });
    EXPECT_EQ(metric(scrape(), "jobwarden_user_jobs{user=\"root\"}"), 2);
}

TEST(Alerts, EachHasItsParagraphInTheRunbook) {
    const std::string rules = slurp(exporters + "/prometheus/alerts.rules.yml");
    int alerts = 0;
    for (const std::string_view line : split(rules, "\n")) {
        if (!trim(line).starts_with("- alert: ")) continue;
        ++alerts;
        EXPECT_THAT(slurp(JOBWARDEN_SOURCE_DIR "/docs/monitoring.md"),
                    HasSubstr(fmt::format("### {}\n", split(line, " ").back())));
    }
    EXPECT_EQ(alerts, 7);
}

using GuestAlerts = GuestNode;

TEST_F(GuestAlerts, AZombieReachesAWebhookThroughPrometheusAndAlertmanager) {
    const Fd webhook(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    sockaddr_in address{
        .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    socklen_t size = sizeof address;
    ASSERT_EQ(::bind(webhook.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ASSERT_EQ(::listen(webhook.get(), 4), 0);
    ::getsockname(webhook.get(), reinterpret_cast<sockaddr*>(&address), &size);
    spit(path("alertmanager.yml"),
         fmt::format("route: {{receiver: hook, group_wait: 0s}}\n"
                     "receivers: [{{name: hook, webhook_configs: [{{url: 'http://127.0.0.1:{}/'}}]}}]\n",
                     ntohs(address.sin_port)));

    start({with_metrics, {"policy.strays.after", "'3s'"}, {"policy.strays.min_use", "0.1"}});
    const Server alertmanager({"prometheus-alertmanager", "--config.file=" + path("alertmanager.yml"),
                               "--storage.path=" + path("alerts"), "--cluster.listen-address="},
                              path("alertmanager.log"));
    const Server prometheus = start_prometheus(
        directory, query({"status"})["metrics_url"],
        fmt::format("alerting: {{alertmanagers: [{{static_configs: [{{targets: ['{}']}}]}}]}}\n",
                    alertmanager.address));
    const Background leftover({"workload", "spin", "1"}, ann);

    Fd connection;
    std::string posted;
    await("the webhook to be called", [&] {
        if (!connection) connection = Fd(::accept4(webhook.get(), nullptr, nullptr, SOCK_NONBLOCK));
        std::array<char, 4096> part{};
        const ssize_t got = ::read(connection.get(), part.data(), part.size());
        posted.append(part.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
        return posted.find("truncatedAlerts") != std::string::npos;
    });
    EXPECT_THAT(posted, HasSubstr(R"("alertname":"JobwardenZombieNode")"));
    EXPECT_THAT(posted, HasSubstr("n1 is busy with no job"));
}

}  // namespace
}  // namespace jw::test
