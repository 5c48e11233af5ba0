#include "agent/store/recording.hpp"

#include "agent/store/samples.hpp"
#include "agent/wire/codec.hpp"

namespace jw {
namespace {

// A clip names its job in full, so any clip can be dropped without the others.
constexpr std::array recording_migrations{R"(
    CREATE TABLE clips (number INTEGER PRIMARY KEY, time INTEGER NOT NULL, job TEXT NOT NULL,
                        start INTEGER NOT NULL, count INTEGER NOT NULL, samples BLOB NOT NULL);
    CREATE INDEX clips_by_time ON clips (time))"};

}  // namespace

Result<Recording> Recording::open(const std::string& path, Database::Access access) {
    Database database = JW_TRY(Database::open(path, access, recording_migrations));
    JW_TRY(database.run("PRAGMA synchronous = NORMAL"));
    return Recording(std::move(database));
}

Result<> Recording::append(const Clip& clip, WallTime time) {
    return database_.run("INSERT INTO clips (time, job, start, count, samples) VALUES (?, ?, ?, ?, ?)",
                         {time.time_since_epoch().count(), encode(clip.job), clip.from.count(),
                          std::ssize(clip.samples), Database::Blob{pack_samples(clip.samples)}});
}

Result<Bytes> Recording::size() const {
    const std::int64_t bytes =
        JW_TRY(database_.integer("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, "
                                 "pragma_freelist_count, pragma_page_size"));
    return Bytes{static_cast<std::uint64_t>(bytes)};
}

Result<> Recording::trim(const RecorderSettings& settings, WallTime now) {
    // In bounded steps, since this runs on the loop. A backlog is worked off over several calls.
    JW_TRY(database_.run(
        "DELETE FROM clips WHERE number IN (SELECT number FROM clips WHERE time < ? LIMIT 5000)",
        {(now - settings.keep).time_since_epoch().count()}));
    for (int round = 0; round < 100 && JW_TRY(size()) > settings.max_size; ++round) {
        JW_TRY(database_.run(
            "DELETE FROM clips WHERE number IN (SELECT number FROM clips ORDER BY number LIMIT 50)"));
    }
    return {};
}

Result<> Recording::play(WallTime since, const std::function<void(const Clip&)>& take) const {
    return database_.run(
        "SELECT job, start, count, samples FROM clips WHERE +time >= ? ORDER BY number",
        {since.time_since_epoch().count()}, [&](const Database::Row& row) -> Result<> {
            Clip clip{.from = Duration(row.integer(1))};
            clip.job = JW_TRY(decode<RecordedJob>(row.bytes(0)));
            clip.samples = JW_TRY(unpack_samples(row.bytes(3), static_cast<std::size_t>(row.integer(2))));
            take(clip);
            return {};
        });
}

}  // namespace jw
