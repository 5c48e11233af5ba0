#include "agent/guard/throttle.hpp"

#include "agent/launch/fields.hpp"
#include "agent/os/spawn.hpp"

namespace jw {

Result<std::unique_ptr<Throttle>> Throttle::impose(const std::string& helper, Enclosure& enclosure,
                                                   const Restraint& restraint) {
    Fields fields;
    fields.add(restraint).add("cgroup", enclosure.cgroup().paths());
    fields.add_processes("root", enclosure.roots()).add_processes("orphan", enclosure.orphans());
    const Fd order = JW_TRY(memory_file(fields.bytes()));
    Pipe lifeline = JW_TRY(make_pipe());
    JW_TRY(spawn({.arguments = {helper, "lift"}, .descriptors = {order.get(), -1, -1, lifeline.read.get()}}));
    std::unique_ptr<Throttle> throttle(new Throttle(enclosure, restraint, std::move(lifeline.write)));
    JW_TRY(throttle->renew());
    return throttle;
}

Throttle::~Throttle() {
    // If we fail, the helper hears nothing, and has a try of its own.
    if (enclosure_.undo(restraint_)) best_effort(write_all(lifeline_.get(), "", "lifted"));
}

}  // namespace jw
