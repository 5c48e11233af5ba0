#include "agent/store/samples.hpp"

#include <zlib.h>

#include <array>

namespace jw {
namespace {

constexpr std::size_t most_samples = 100'000;
constexpr std::size_t longest_varint = 10;
constexpr unsigned size_shift = 16;

/// A sample as whole numbers. 0 is "unknown" where a field can be, and its values then start at 1.
using Cells = std::array<std::uint64_t, 12>;

std::uint64_t rate_cell(std::optional<double> rate) {
    return rate ? static_cast<std::uint64_t>(*rate * 100 + 1e-6) + 1 : 0;
}

std::uint64_t size_cell(std::optional<Bytes> size) {
    return size ? (size->count >> size_shift) + 1 : 0;
}

Cells to_cells(const Sample& sample) {
    const CpuSample cpu = sample.cpu.value_or(CpuSample{});
    const auto whole = [](auto count) { return static_cast<std::uint64_t>(count); };
    return {whole(std::chrono::round<std::chrono::milliseconds>(sample.elapsed).count()),
            sample.cpu ? rate_cell(cpu.use) : 0,
            rate_cell(cpu.demand),
            rate_cell(cpu.busy),
            rate_cell(cpu.crowding),
            whole(cpu.usable_cpus),
            whole(cpu.busy_cpus),
            whole(cpu.threads),
            whole(cpu.blocked),
            size_cell(sample.memory),
            size_cell(sample.io_per_second),
            whole(sample.held_back)};
}

Sample from_cells(const Cells& cells) {
    const auto rate = [](std::uint64_t cell) {
        return cell == 0 ? std::nullopt : std::optional(static_cast<double>(cell - 1) / 100);
    };
    const auto size = [](std::uint64_t cell) {
        return cell == 0 ? std::nullopt : std::optional(Bytes{(cell - 1) << size_shift});
    };
    const auto count = [](std::uint64_t cell) { return static_cast<int>(cell); };
    Sample sample{.elapsed = std::chrono::milliseconds(cells[0] % (1ULL << 40U)),
                  .memory = size(cells[9]),
                  .io_per_second = size(cells[10]),
                  .held_back = cells[11] != 0};
    if (const auto use = rate(cells[1])) {
        sample.cpu = {*use,
                      rate(cells[2]),
                      rate(cells[3]),
                      rate(cells[4]).value_or(0),
                      count(cells[5]),
                      count(cells[6]),
                      count(cells[7]),
                      count(cells[8])};
    }
    return sample;
}

void put_difference(std::string& bytes, std::uint64_t now, std::uint64_t before) {
    // The lowest bit is the sign, so that small differences either way take one byte.
    std::uint64_t code = now >= before ? (now - before) << 1U : (before - now) << 1U | 1U;
    for (; code >= 0x80; code >>= 7U) bytes += static_cast<char>(code | 0x80U);
    bytes += static_cast<char>(code);
}

std::optional<std::uint64_t> take_difference(std::string_view& bytes, std::uint64_t before) {
    std::uint64_t code = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        code |= std::uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) return (code & 1U) != 0 ? before - (code >> 1U) : before + (code >> 1U);
    }
    return std::nullopt;
}

}  // namespace

std::string pack_samples(const std::vector<Sample>& samples) {
    std::vector<Cells> rows;
    rows.reserve(samples.size());
    for (const Sample& sample : samples) rows.push_back(to_cells(sample));
    std::string plain;
    for (std::size_t column = 0; column < Cells{}.size(); ++column) {
        std::uint64_t before = 0;
        for (const Cells& row : rows) put_difference(plain, row[column], std::exchange(before, row[column]));
    }
    uLongf size = compressBound(plain.size());
    std::string packed(size, '\0');
    compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
             plain.size());
    packed.resize(size);
    return packed;
}

Result<std::vector<Sample>> unpack_samples(std::string_view packed, std::size_t count) {
    const Error damaged = fail("a clip of the recording is damaged");
    if (count > most_samples) return damaged;
    uLongf size = count * Cells{}.size() * longest_varint;
    std::string plain(size, '\0');
    if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                   reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK) {
        return damaged;
    }
    std::string_view rest(plain.data(), size);
    std::vector<Cells> rows(count);
    for (std::size_t column = 0; column < Cells{}.size(); ++column) {
        std::uint64_t before = 0;
        for (Cells& row : rows) {
            const auto cell = take_difference(rest, before);
            if (!cell) return damaged;
            before = row[column] = *cell;
        }
    }
    std::vector<Sample> samples;
    samples.reserve(count);
    for (const Cells& row : rows) samples.push_back(from_cells(row));
    return samples;
}

}  // namespace jw
