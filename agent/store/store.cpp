#include "agent/store/store.hpp"

#include "agent/base/text.hpp"
#include "agent/wire/codec.hpp"

namespace jw {
namespace {

// AUTOINCREMENT: an id is never given twice, even after its job has been forgotten.
constexpr std::array migrations{R"(
    CREATE TABLE jobs (key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, alias TEXT, ended INTEGER, record TEXT NOT NULL);
    CREATE INDEX jobs_by_id ON jobs (id);
    CREATE INDEX jobs_by_alias ON jobs (alias) WHERE alias IS NOT NULL;
    CREATE TABLE unpublished (key INTEGER PRIMARY KEY);
    CREATE INDEX jobs_by_end ON jobs (ended);
    CREATE TABLE launches (key INTEGER PRIMARY KEY, record TEXT NOT NULL))",
                                R"(
    ALTER TABLE jobs ADD COLUMN name TEXT;
    CREATE INDEX jobs_by_name ON jobs (name) WHERE name IS NOT NULL;
    CREATE TABLE usage (account TEXT, uid INTEGER, user TEXT, cpu_seconds TEXT, at INTEGER, PRIMARY KEY (account, uid)) WITHOUT ROWID;
    CREATE TABLE notes (name TEXT PRIMARY KEY, text TEXT) WITHOUT ROWID)"};

Database::Value end_of(const Job& job) {
    if (!job.ended) return nullptr;
    return job.ended->time_since_epoch().count();
}

std::string qualified_name(Uid user, const std::string& name) {
    return fmt::format("{}/{}", user, name);
}

std::int64_t number(JobKey key) {
    return static_cast<std::int64_t>(key);
}

}  // namespace

Result<Store> Store::open(const std::string& path) {
    Database database = JW_TRY(Database::open(path, Database::Access::write, migrations));
    JW_TRY(database.run("PRAGMA synchronous = FULL"));
    Store store(std::move(database));
    store.last_key_ = JW_TRY(store.database_.integer("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'"));
    // What the daemon cannot start without. Checking the whole history would take minutes.
    JW_TRY(store.each_unended([](const Job&) {}));
    JW_TRY(store.usage());
    return store;
}

Result<Store> Store::stand_in(const Error& damage) {
    Store store = JW_TRY(open(":memory:"));
    store.damage_ = damage;
    return store;
}

Result<> Store::together(const std::function<Result<>()>& changes) {
    return damage_ ? *damage_ : database_.transaction(changes);
}

void Store::give_key(Job& job) {
    const std::int64_t key = job.key == JobKey::none ? last_key_ + 1 : number(job.key);
    last_key_ = std::max(last_key_, key);
    job.key = static_cast<JobKey>(key);
    if (job.id.empty()) job.id = std::to_string(key);
}

Result<> Store::add(Job& job, const Launch* launch) {
    give_key(job);
    const std::int64_t key = number(job.key);
    return together([&]() -> Result<> {
        const std::string name = launch == nullptr ? "" : qualified_name(job.owner.uid, job.request.name);
        JW_TRY(database_.run(
            "INSERT INTO jobs (key, id, name, ended, record) VALUES (?, ?, nullif(?, ''), ?, ?)",
            {key, job.id, name, end_of(job), encode(job)}));
        if (launch == nullptr) return {};
        return database_.run("INSERT INTO launches VALUES (?, ?)", {key, encode(*launch)});
    });
}

Result<> Store::save(const Job& job) {
    return together([&]() -> Result<> {
        JW_TRY(database_.run(
            "INSERT INTO jobs (id, alias, ended, record, key) VALUES (?1, nullif(?2, ''), ?3, ?4, ?5) ON "
            "CONFLICT (key) DO UPDATE SET id = ?1, alias = nullif(?2, ''), ended = ?3, record = ?4",
            {job.id, job.alias, end_of(job), encode(job), number(job.key)}));
        if (!job.ended) return {};
        return database_.run("DELETE FROM launches WHERE key = ?", {number(job.key)});
    });
}

Result<std::vector<Job>> Store::select(const char* sql, std::initializer_list<Database::Value> values) const {
    std::vector<Job> jobs;
    JW_TRY(database_.run(sql, values, [&](const Database::Row& row) -> Result<> {
        jobs.push_back(JW_TRY(decode<Job>(row.bytes(0))));
        return {};
    }));
    return jobs;
}

Result<Job> Store::job(JobKey key) const {
    std::vector<Job> jobs = JW_TRY(select("SELECT record FROM jobs WHERE key = ?", {number(key)}));
    if (jobs.empty()) return fail("{} has lost job record {}", database_.path(), number(key));
    return std::move(jobs.front());
}

Result<Launch> Store::launch(JobKey key) const {
    Result<Launch> found = fail("{} has lost the script of job record {}", database_.path(), number(key));
    JW_TRY(database_.run("SELECT record FROM launches WHERE key = ?", {number(key)},
                         [&](const Database::Row& row) -> Result<> {
                             found = decode<Launch>(row.bytes(0));
                             return {};
                         }));
    return found;
}

Result<std::optional<Job>> Store::find(const std::string& id) const {
    std::vector<Job> jobs =
        JW_TRY(select("SELECT record FROM jobs WHERE id = ?1 OR alias = ?1 ORDER BY key DESC LIMIT 1", {id}));
    if (jobs.empty()) return {};
    return std::optional(std::move(jobs.front()));
}

Result<std::optional<Job>> Store::find_own(JobRef job) const {
    for (Job& found : JW_TRY(select("SELECT record FROM jobs WHERE id = ?1 OR alias = ?1", {job.str()}))) {
        if (found.scheduler == Scheduler::jobwarden) return std::optional(std::move(found));
    }
    return {};
}

Result<std::optional<Job>> Store::find_named(Uid user, const std::string& name) const {
    std::vector<Job> jobs = JW_TRY(select("SELECT record FROM jobs WHERE name = ? ORDER BY key DESC LIMIT 1",
                                          {qualified_name(user, name)}));
    if (jobs.empty()) return {};
    return std::optional(std::move(jobs.front()));
}

/// Keys are chosen by an index first, so that only the records of one page are read.
Result<std::vector<Job>> Store::list(const Selection& selection) const {
    const char* chosen = "SELECT key FROM jobs INDEXED BY jobs_by_end WHERE ended IS NULL AND key > ?1";
    if (selection.ended_since)
        chosen = "SELECT key FROM jobs WHERE (ended IS NULL OR ended >= ?2) AND key > ?1";
    // In ASCII, ` follows _.
    if (!selection.array.empty())
        chosen =
            "SELECT key FROM jobs INDEXED BY jobs_by_id WHERE id > ?3 || '_' AND id < ?3 || '`' AND (ended "
            "IS NULL OR ended >= ?2) AND key > ?1";
    return select(
        fmt::format("SELECT record FROM jobs WHERE key IN ({} ORDER BY key LIMIT ?4) ORDER BY key", chosen)
            .c_str(),
        {number(selection.after), selection.ended_since.value_or(WallTime::max()).time_since_epoch().count(),
         selection.array, std::int64_t{selection.limit}});
}

Result<> Store::each_unended(const std::function<void(const Job&)>& visit) const {
    for (Selection page{.limit = 200};;) {
        const std::vector<Job> jobs = JW_TRY(list(page));
        if (jobs.empty()) return {};
        for (const Job& job : jobs) visit(job);
        page.after = jobs.back().key;
    }
}

/// As text, which gives back the very same number.
Result<> Store::save(const PastUsage& usage) {
    return database_.run("REPLACE INTO usage VALUES (?, ?, ?, ?, ?)",
                         {usage.account, std::int64_t{usage.uid}, usage.user,
                          fmt::format("{}", usage.cpu_seconds), usage.at.time_since_epoch().count()});
}

Result<std::vector<PastUsage>> Store::usage() const {
    std::vector<PastUsage> all;
    JW_TRY(database_.run("SELECT * FROM usage", {}, [&](const Database::Row& row) -> Result<> {
        all.push_back({std::string(row.bytes(0)), static_cast<Uid>(row.integer(1)), std::string(row.bytes(2)),
                       parse_number<double>(row.bytes(3)).value_or(0), WallTime(Duration(row.integer(4)))});
        return {};
    }));
    return all;
}

Result<> Store::set_note(std::string_view name, std::string_view text) {
    return together([&] { return database_.run("REPLACE INTO notes VALUES (?, ?)", {name, text}); });
}

Result<std::string> Store::note(std::string_view name) const {
    std::string text;
    JW_TRY(database_.run("SELECT text FROM notes WHERE name = ?", {name},
                         [&](const Database::Row& row) -> Result<> {
                             text = row.bytes(0);
                             return {};
                         }));
    return text;
}

Result<> Store::mark_unpublished(JobKey key, bool unpublished) {
    return database_.run(unpublished ? "INSERT OR IGNORE INTO unpublished VALUES (?)"
                                     : "DELETE FROM unpublished WHERE key = ?",
                         {number(key)});
}

Result<std::vector<JobKey>> Store::unpublished() const {
    std::vector<JobKey> keys;
    JW_TRY(database_.run("SELECT key FROM unpublished", {}, [&](const Database::Row& row) -> Result<> {
        keys.push_back(static_cast<JobKey>(row.integer(0)));
        return {};
    }));
    return keys;
}

Result<Bytes> Store::size() const {
    const auto bytes =
        JW_TRY(database_.integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
    return Bytes{static_cast<std::uint64_t>(bytes)};
}

Result<bool> Store::forget_before(WallTime time) {
    constexpr std::int64_t most = 2000;
    JW_TRY(database_.run("DELETE FROM jobs WHERE key IN (SELECT key FROM jobs WHERE ended < ? LIMIT ?)",
                         {time.time_since_epoch().count(), most}));
    return JW_TRY(database_.integer("SELECT changes()")) == most;
}

}  // namespace jw
