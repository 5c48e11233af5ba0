#include "agent/store/sqlite.hpp"

#include <sqlite3.h>

#include "agent/base/text.hpp"

namespace jw {
namespace {

void bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
    if (const auto* number = std::get_if<std::int64_t>(&value)) sqlite3_bind_int64(statement, index, *number);
    if (const auto* text = std::get_if<std::string_view>(&value)) {
        sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
    }
    if (const auto* blob = std::get_if<Database::Blob>(&value)) {
        sqlite3_bind_blob64(statement, index, blob->bytes.data(), blob->bytes.size(), SQLITE_STATIC);
    }
}

}  // namespace

std::int64_t Database::Row::integer(int column) const {
    return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Result<Database> Database::open(const std::string& path, Access access,
                                std::span<const char* const> migrations) {
    sqlite3* raw = nullptr;
    const int flags =
        access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    const int status = sqlite3_open_v2(path.c_str(), &raw, flags, nullptr);
    Database database;
    database.handle_.reset(raw, sqlite3_close_v2);
    database.path_ = path;
    if (status != SQLITE_OK) return Error{"cannot open " + printable(path), sqlite3_system_errno(raw)};
    JW_TRY(database.migrate(access, migrations));
    return database;
}

Result<> Database::migrate(Access access, std::span<const char* const> migrations) const {
    const auto format = static_cast<std::size_t>(JW_TRY(integer("PRAGMA user_version")));
    if (format > migrations.size()) {
        return fail("{} is of format {}, from a later jobwarden; this one reads up to {}", printable(path_),
                    format, migrations.size());
    }
    if (access == Access::read) return {};
    JW_TRY(run("PRAGMA journal_mode = WAL"));
    for (std::size_t next = format; next < migrations.size(); ++next) {
        JW_TRY(transaction([&]() -> Result<> {
            const std::string script =
                fmt::format("{}; PRAGMA user_version = {}", migrations[next], next + 1);
            if (sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
                return last_error();
            return {};
        }));
    }
    return {};
}

Error Database::last_error() const {
    return fail("cannot use {}: {}", printable(path_), sqlite3_errmsg(handle_.get()));
}

Result<> Database::run(const char* sql, std::initializer_list<Value> values, const RowReader& read) const {
    // A statement leaves the cache while it runs, so a row's reader may run the same one.
    auto cached = statements_.extract(sql);
    sqlite3_stmt* raw = cached ? cached.mapped().get() : nullptr;
    if (!cached && sqlite3_prepare_v2(handle_.get(), sql, -1, &raw, nullptr) != SQLITE_OK)
        return last_error();
    const auto statement = cached ? cached.mapped() : std::shared_ptr<sqlite3_stmt>(raw, sqlite3_finalize);
    Result<> outcome = step_through(raw, values, read);
    sqlite3_reset(raw);
    sqlite3_clear_bindings(raw);
    statements_.emplace(sql, statement);
    return outcome;
}

Result<> Database::step_through(sqlite3_stmt* raw, std::initializer_list<Value> values,
                                const RowReader& read) const {
    int index = 0;
    for (const Value& value : values) bind(raw, ++index, value);
    for (;;) {
        const int status = sqlite3_step(raw);
        if (status == SQLITE_DONE) return {};
        if (status != SQLITE_ROW) return last_error();
        if (read) JW_TRY(read(Row(raw)));
    }
}

Result<std::int64_t> Database::integer(const char* sql) const {
    std::int64_t value = 0;
    JW_TRY(run(sql, {}, [&](const Row& row) -> Result<> {
        value = row.integer(0);
        return {};
    }));
    return value;
}

Result<> Database::transaction(const std::function<Result<>()>& work) const {
    if (sqlite3_get_autocommit(handle_.get()) == 0) return work();
    JW_TRY(run("BEGIN IMMEDIATE"));
    Result<> outcome = work();
    if (outcome) outcome = run("COMMIT");
    if (!outcome) best_effort(run("ROLLBACK"));
    return outcome;
}

}  // namespace jw
