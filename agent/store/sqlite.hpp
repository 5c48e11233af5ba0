#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "agent/base/result.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace jw {

/// Just enough of SQLite, with errors as Results.
class Database {
public:
    struct Blob {
        std::string_view bytes;
    };
    using Value = std::variant<std::nullptr_t, std::int64_t, std::string_view, Blob>;

    class Row {
    public:
        explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
        [[nodiscard]] std::int64_t integer(int column) const;
        [[nodiscard]] std::string_view bytes(int column) const;

    private:
        sqlite3_stmt* statement_;
    };
    using RowReader = std::function<Result<>(const Row&)>;

    enum class Access { read, write };

    /// `migrations[N]` takes a file of format N to N + 1. A file of a later format is refused and left alone.
    static Result<Database> open(const std::string& path, Access access,
                                 std::span<const char* const> migrations);

    /// Runs one statement, and hands each row that it yields to `read`.
    Result<> run(const char* sql, std::initializer_list<Value> values = {}, const RowReader& read = {}) const;

    /// The first column of the last row, or 0.
    Result<std::int64_t> integer(const char* sql) const;

    /// All of `work` takes effect, or none. Inside another transaction, it is a part of that.
    Result<> transaction(const std::function<Result<>()>& work) const;

    [[nodiscard]] const std::string& path() const { return path_; }

private:
    Database() = default;
    Result<> migrate(Access access, std::span<const char* const> migrations) const;
    Result<> step_through(sqlite3_stmt* raw, std::initializer_list<Value> values,
                          const RowReader& read) const;
    [[nodiscard]] Error last_error() const;

    std::shared_ptr<sqlite3> handle_;
    mutable std::map<std::string, std::shared_ptr<sqlite3_stmt>> statements_;  // by their text
    std::string path_;
};

}  // namespace jw
