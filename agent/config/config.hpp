#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/model/settings.hpp"

namespace jw {

struct LoadedSettings {
    Settings settings{};
    std::vector<std::string> warnings{};
};

/// `file` names the text in messages. Paths that the text does not set are left empty.
Result<LoadedSettings> parse_settings(std::string_view text, const std::string& file);

/// Reads `path`, and fills in this user's default paths. An empty path means the default file, which may be
/// absent.
Result<LoadedSettings> load_settings(const std::string& path);

}  // namespace jw
