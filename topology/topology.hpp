#pragma once

#include <string>
#include <vector>

#include "agent/base/cpuset.hpp"
#include "agent/base/units.hpp"

namespace jw {

/// The part of a node that jobs can be given.
struct Topology {
    struct Core {
        CpuSet cpus{};  // its hardware threads
        int socket = 0;
        int numa = 0;  // the kernel's number of the nearest NUMA node
        int l3 = -1;   // cores with the same number share that cache; -1: there is none
        int kind = 0;  // on a hybrid chip, 0 is the fastest
    };
    struct Gpu {
        std::string model{};  // "h200"
        std::string file{};   // its device file, on a real machine
        CpuSet cpus{};        // near it
    };
    struct NumaNode {
        int id = 0;
        Bytes memory{};
    };
    struct Cache {
        std::string name{};  // "L1d"
        Bytes size{};        // of each
        int count = 0;
    };

    std::string cpu_model{};
    std::vector<Core> cores{};  // neighbours in the hardware are neighbours here
    std::vector<NumaNode> numa_nodes{};
    std::vector<Cache> caches{};
    Bytes memory{};
    CpuSet cpus{};
    std::vector<Gpu> gpus{};  // in the order of the PCI bus
};

}  // namespace jw
