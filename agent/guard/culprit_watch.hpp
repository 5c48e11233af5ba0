#pragma once

#include <memory>
#include <vector>

#include "agent/guard/services.hpp"
#include "agent/measure/load.hpp"

namespace jw {

/// Finds out who is behind one job's busy threads. It starts on the first suspicion, so that the answer is
/// there by the time of the warning.
class CulpritWatch {
public:
    std::vector<Culprit> identify(const Job& job, const JobLoad& load, Services& services);

private:
    struct Inspection {
        std::string name;
        ProcessFacts facts;
    };

    std::shared_ptr<Inspection> last_ = std::make_shared<Inspection>();
    Instant asked_{};
    int threads_when_asked_ = 0;
};

}  // namespace jw
