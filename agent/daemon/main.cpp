#include <boost/program_options.hpp>
#include <iostream>

#include "agent/config/config.hpp"
#include "agent/daemon/daemon.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

namespace po = boost::program_options;

Result<> check_config(const std::string& path) {
    const LoadedSettings loaded = JW_TRY(load_settings(path));
    const SchedulerSettings& scheduler = loaded.settings.scheduler;
    const Inventory inventory(JW_TRY(topology_for(scheduler)), scheduler);
    for (const Limitation& obstacle : obstacles_to_jobs(scheduler, inventory.devices()))
        std::cerr << "jobwarden: warning: " << obstacle.text << "\n";
    for (const std::string& warning : loaded.warnings) std::cerr << "jobwarden: warning: " << warning << "\n";
    const std::string file = path.empty() ? default_settings_file(::geteuid()) : path;
    std::cout << file
              << (::access(file.c_str(), F_OK) == 0 ? " is valid\n"
                                                    : " does not exist, so the defaults apply\n");
    return {};
}

Result<> start(const std::string& path) {
    const LoadedSettings loaded = JW_TRY(load_settings(path));
    for (const std::string& warning : loaded.warnings) log(Level::warning, warning);
    return Daemon::run(loaded.settings, path);
}

int run(int argc, char** argv) {
    std::string path;
    po::options_description options(
        "Usage: jobwarden [options]\n\nWatches the jobs on this node. Runs in the foreground; SIGHUP reloads "
        "the settings.\n\nOptions");
    options.add_options()("config", po::value(&path)->value_name("FILE"),
                          ("the settings; by default " + default_settings_file(::geteuid())).c_str());
    options.add_options()("check-config", "check the settings and exit");
    options.add_options()("version", "print the version and exit");
    options.add_options()("help,h", "print this and exit");
    po::variables_map given;
    try {
        po::store(po::command_line_parser(argc, argv).options(options).positional({}).run(), given);
        po::notify(given);
    } catch (const po::error& error) {
        std::cerr << "jobwarden: " << error.what() << "; see jobwarden --help\n";
        return 2;
    }

    Result<> outcome;
    if (given.contains("help")) {
        std::cout << options;
    } else if (given.contains("version")) {
        std::cout << "jobwarden " JOBWARDEN_VERSION "\n";
    } else {
        outcome = given.contains("check-config") ? check_config(path) : start(path);
    }
    if (!outcome) std::cerr << "jobwarden: " << outcome.error().message() << "\n";
    return outcome ? 0 : 1;
}

}  // namespace
}  // namespace jw

int main(int argc, char** argv) {
    return jw::run(argc, argv);
}
