#pragma once
// Private to this directory: it includes toml++.

#include <toml++/toml.h>

#include <optional>
#include <string>
#include <vector>

#include "agent/base/names.hpp"
#include "agent/base/text.hpp"
#include "agent/base/units.hpp"

namespace jw {

/// What reading one file came up with. Only the first error is kept: later ones often follow from it.
struct Diagnostics {
    std::string file;
    std::optional<Error> error{};
    std::vector<std::string> warnings{};
};

/// One table of a settings file. Each read() leaves its target alone if the key is absent, and returns
/// whether it was there. A key that nothing has asked for by finish() is an error.
class Section {
public:
    Section(const toml::table* table, std::string name, Diagnostics& diagnostics)
        : table_(table), name_(std::move(name)), diagnostics_(&diagnostics) {}

    bool read(const std::string& key, bool& value);
    bool read(const std::string& key, std::string& value);
    bool read(const std::string& key, std::vector<std::string>& value);
    bool read(const std::string& key, Bytes& value);
    bool read(const std::string& key, Duration& value, Duration least = 0s, Duration most = Duration::max());
    bool read(const std::string& key, double& value, double least, double most);
    bool read(const std::string& key, int& value, int least, int most);

    /// true, false, or "auto" for nothing.
    bool read(const std::string& key, std::optional<bool>& value);

    bool read_path(const std::string& key, std::string& value);

    template <NamedEnum E>
    bool read(const std::string& key, E& value) {
        std::string text;
        if (!read(key, text)) return false;
        value = choose<E>(key, text);
        return true;
    }

    template <NamedEnum E>
    E choose(const std::string& key, const std::string& text) {
        const auto all = names(E{});
        const auto chosen = from_name<E>(text);
        if (!chosen)
            refuse(key, fail("{} is not one of {}", quote(text), join({all.begin(), all.end()}, ", ")));
        return chosen.value_or(E{});
    }

    [[nodiscard]] bool present() const { return table_ != nullptr; }
    [[nodiscard]] std::vector<std::string> keys() const;
    Section table(const std::string& key);
    std::vector<Section> tables(const std::string& key);

    /// Against the line of `key`, or of the table where it is absent.
    void refuse(const std::string& key, const Error& problem);
    void warn(const std::string& key, std::string_view problem);

    void finish();

private:
    const toml::node* find(const std::string& key);
    [[nodiscard]] std::string qualified(const std::string& key) const;
    [[nodiscard]] std::string locate(const std::string& key) const;

    /// Text that `parse` turns into a quantity with a unit.
    template <typename T>
    bool read_quantity(const std::string& key, T& value, Result<T> (*parse)(std::string_view),
                       std::string_view example);

    const toml::table* table_;
    std::string name_;
    Diagnostics* diagnostics_;
    std::vector<std::string> known_;
};

}  // namespace jw
