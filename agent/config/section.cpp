#include "agent/config/section.hpp"

namespace jw {

const toml::node* Section::find(const std::string& key) {
    known_.push_back(key);
    return table_ == nullptr ? nullptr : table_->get(key);
}

std::string Section::qualified(const std::string& key) const {
    return name_.empty() || key.empty() ? name_ + printable(key) : name_ + "." + printable(key);
}

std::string Section::locate(const std::string& key) const {
    const toml::node* node = table_ != nullptr && table_->contains(key) ? table_->get(key) : table_;
    return fmt::format("{}:{}: {}", diagnostics_->file, node == nullptr ? 1 : node->source().begin.line,
                       qualified(key));
}

void Section::refuse(const std::string& key, const Error& problem) {
    if (!diagnostics_->error) diagnostics_->error = fail("{}: {}", locate(key), problem.message());
}

void Section::warn(const std::string& key, std::string_view problem) {
    diagnostics_->warnings.push_back(fmt::format("{}: {}", locate(key), problem));
}

bool Section::read(const std::string& key, bool& value) {
    const toml::node* node = find(key);
    if (node == nullptr) return false;
    if (!node->is_boolean()) refuse(key, fail("must be true or false, without quotes"));
    value = node->value_or(value);
    return true;
}

bool Section::read(const std::string& key, std::optional<bool>& value) {
    const toml::node* node = find(key);
    if (node == nullptr) return false;
    value = node->value_exact<bool>();
    if (!value && node->value<std::string>() != "auto") refuse(key, fail("must be true, false or \"auto\""));
    return true;
}

bool Section::read(const std::string& key, std::string& value) {
    const toml::node* node = find(key);
    if (node == nullptr) return false;
    if (!node->is_string()) refuse(key, fail("must be text in quotes"));
    value = node->value_or(value);
    return true;
}

bool Section::read_path(const std::string& key, std::string& value) {
    if (!read(key, value)) return false;
    if (!value.starts_with('/')) refuse(key, fail("{} is not an absolute path", quote(value)));
    return true;
}

bool Section::read(const std::string& key, std::vector<std::string>& value) {
    const toml::node* node = find(key);
    if (node == nullptr) return false;
    const toml::array* list = node->as_array();
    value.clear();
    if (list == nullptr || !(list->empty() || list->is_homogeneous<std::string>())) {
        refuse(key, fail(R"(must be a list of texts, such as ["a", "b"])"));
        return true;
    }
    for (const toml::node& item : *list) value.push_back(item.value_or(std::string()));
    return true;
}

template <typename T>
bool Section::read_quantity(const std::string& key, T& value, Result<T> (*parse)(std::string_view),
                            std::string_view example) {
    const toml::node* node = find(key);
    if (node == nullptr) return false;
    if (!node->is_string()) refuse(key, fail("needs a unit and quotes, such as \"{}\"", example));
    const Result<T> parsed = parse(node->value_or(std::string()));
    if (parsed) {
        value = *parsed;
    } else {
        refuse(key, parsed.error());
    }
    return true;
}

bool Section::read(const std::string& key, Bytes& value) {
    return read_quantity(key, value, parse_size, "512M");
}

bool Section::read(const std::string& key, Duration& value, Duration least, Duration most) {
    if (!read_quantity(key, value, parse_duration, "30s")) return false;
    if (value < least) refuse(key, fail("must be at least {}", format_duration(least)));
    if (value > most) refuse(key, fail("must be at most {}", format_duration(most)));
    return true;
}

bool Section::read(const std::string& key, double& value, double least, double most) {
    const toml::node* node = find(key);
    if (node == nullptr) return false;
    value = node->value_or(value);
    const bool in_range = value >= least && value <= most;
    if (!node->is_number() || !in_range) refuse(key, fail("must be a number from {} to {}", least, most));
    return true;
}

bool Section::read(const std::string& key, int& value, int least, int most) {
    const toml::node* node = find(key);
    if (node == nullptr) return false;
    const std::int64_t number = node->value_or<std::int64_t>(0);
    if (!node->is_integer() || number < least || number > most) {
        refuse(key, fail("must be a whole number from {} to {}", least, most));
    }
    value = static_cast<int>(number);
    return true;
}

std::vector<std::string> Section::keys() const {
    std::vector<std::string> all;
    if (table_ == nullptr) return all;
    for (const auto& [key, node] : *table_) all.emplace_back(key.str());
    return all;
}

Section Section::table(const std::string& key) {
    const toml::node* node = find(key);
    if (node != nullptr && !node->is_table())
        refuse(key, fail("must be a table, written [{}]", qualified(key)));
    return {node == nullptr ? nullptr : node->as_table(), qualified(key), *diagnostics_};
}

std::vector<Section> Section::tables(const std::string& key) {
    std::vector<Section> sections;
    const toml::node* node = find(key);
    if (node == nullptr) return sections;
    if (!node->is_array_of_tables()) {
        refuse(key, fail("must be a list of tables, each written [[{}]]", qualified(key)));
        return sections;
    }
    for (const toml::node& item : *node->as_array())
        sections.emplace_back(item.as_table(), qualified(key), *diagnostics_);
    return sections;
}

void Section::finish() {
    for (const std::string& key : keys()) {
        if (contains(known_, key)) continue;
        const auto meant = closest_word(key, known_);
        refuse(key, fail("unknown setting")
                        .with_hint(meant ? fmt::format("did you mean {}?", *meant)
                                         : "known here: " + join(known_, ", ")));
    }
}

}  // namespace jw
