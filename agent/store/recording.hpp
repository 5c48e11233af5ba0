#pragma once

#include <functional>

#include "agent/model/recording.hpp"
#include "agent/model/settings.hpp"
#include "agent/store/sqlite.hpp"

namespace jw {

/// The flight recorder's file. It is apart from the store: losing it loses no verdict.
class Recording {
public:
    static Result<Recording> open(const std::string& path, Database::Access access);

    Result<> append(const Clip& clip, WallTime time);

    /// Drops the oldest clips until those left are within the settings' age and size.
    Result<> trim(const RecorderSettings& settings, WallTime now);

    /// Every clip that ended at or after `since`, oldest first.
    Result<> play(WallTime since, const std::function<void(const Clip&)>& take) const;

    [[nodiscard]] Result<Bytes> size() const;
    [[nodiscard]] const std::string& path() const { return database_.path(); }

private:
    explicit Recording(Database database) : database_(std::move(database)) {}

    Database database_;
};

}  // namespace jw
