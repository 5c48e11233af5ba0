#include "agent/cgroup/devices.hpp"

#include <bpf/bpf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "agent/base/text.hpp"

namespace jw {
namespace {

struct DeviceNumber {
    bool is_block;
    int major;
    int minor;
};

bpf_insn instruction(int code, std::uint8_t target, std::uint8_t source, int offset, int constant) {
    bpf_insn made{};
    made.code = static_cast<std::uint8_t>(code);
    made.dst_reg = target & 0xfU;
    made.src_reg = source & 0xfU;
    made.off = static_cast<std::int16_t>(offset);
    made.imm = constant;
    return made;
}

/// v2 has no list of devices; it asks a BPF program. This one is a comparison for each device.
std::vector<bpf_insn> program_denying(const std::vector<DeviceNumber>& devices) {
    constexpr std::uint8_t type = BPF_REG_2;
    constexpr std::uint8_t major = BPF_REG_3;
    constexpr std::uint8_t minor = BPF_REG_4;
    std::vector<bpf_insn> program;
    const auto load = [&](std::uint8_t target, std::size_t field) {
        program.push_back(
            instruction(BPF_LDX | BPF_MEM | BPF_W, target, BPF_REG_1, static_cast<int>(field), 0));
    };
    const auto skip_unless = [&](std::uint8_t value, int expected, int count) {
        program.push_back(instruction(BPF_JMP | BPF_JNE, value, 0, count, expected));
    };
    const auto answer = [&](int allowed) {
        program.push_back(instruction(BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, allowed));
        program.push_back(instruction(BPF_JMP | BPF_EXIT, 0, 0, 0, 0));
    };
    load(type, offsetof(bpf_cgroup_dev_ctx, access_type));
    program.push_back(instruction(BPF_ALU | BPF_AND, type, 0, 0, 0xffff));
    load(major, offsetof(bpf_cgroup_dev_ctx, major));
    load(minor, offsetof(bpf_cgroup_dev_ctx, minor));
    for (const DeviceNumber& device : devices) {
        skip_unless(type, device.is_block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR, 4);
        skip_unless(major, device.major, 3);
        skip_unless(minor, device.minor, 2);
        answer(0);
    }
    answer(1);
    return program;
}

}  // namespace

bool is_device_file(const std::string& path) {
    struct stat info{};
    return ::stat(path.c_str(), &info) == 0 && (S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode));
}

Result<> deny_devices(const Cgroup& cgroup, const std::vector<std::string>& files) {
    std::vector<DeviceNumber> devices;
    for (const std::string& file : files) {
        struct stat info{};
        if (!is_device_file(file) || ::stat(file.c_str(), &info) != 0) continue;
        devices.push_back({S_ISBLK(info.st_mode), static_cast<int>(major(info.st_rdev)),
                           static_cast<int>(minor(info.st_rdev))});
    }
    if (cgroup.has("devices.deny") || devices.empty()) {
        for (const DeviceNumber& device : devices)
            JW_TRY(cgroup.write("devices.deny", fmt::format("{} {}:{} rwm", device.is_block ? 'b' : 'c',
                                                            device.major, device.minor)));
        return {};
    }
    // Once it is attached, the program lives as long as the cgroup.
    const std::vector<bpf_insn> code = program_denying(devices);
    const Fd program(bpf_prog_load(BPF_PROG_TYPE_CGROUP_DEVICE, "jobwarden_devs", "Dual MIT/GPL", code.data(),
                                   code.size(), nullptr));
    const Directory directory = JW_TRY(Directory::open(cgroup.paths().at(0)));
    if (program && bpf_prog_attach(program.get(), directory.fd(), BPF_CGROUP_DEVICE, BPF_F_ALLOW_MULTI) == 0)
        return {};
    return errno_error("limit the devices of", directory.path());
}

}  // namespace jw
