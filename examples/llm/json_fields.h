#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "op_desc/json.h"

namespace Llm {

Mki::Result<Mki::JsonDocument> ReadJsonFile(const std::filesystem::path &path);

/// Reads an object's members by type. A member that is absent or null takes the fallback, or without one is an error.
/// The first error goes to `status`, so a run of reads needs one check at its end; the values stay in range meanwhile.
class JsonFields {
public:
    JsonFields(const Mki::Json &object, Mki::Status &status);

    /// Null for a member that is absent or null.
    const Mki::Json *Find(std::string_view key);
    int64_t Integer(std::string_view key, int64_t min, int64_t max, std::optional<int64_t> fallback = {});
    double Number(std::string_view key, double min, double max, std::optional<double> fallback = {});
    bool Flag(std::string_view key, bool fallback);
    std::string Text(std::string_view key, const std::optional<std::string> &fallback = {});
    /// A list of integers, or a single one.
    std::vector<int64_t> Integers(std::string_view key, const std::optional<std::vector<int64_t>> &fallback = {});

    /// Refuses a member that nothing has asked for.
    void RefuseOthers();
    void Refuse(const Mki::Status &error);

private:
    template <class T> T Fallback(std::string_view key, const std::optional<T> &fallback, const T &placeholder);
    void Needs(std::string_view key, std::string_view what);

    const Mki::Json &object_;
    Mki::Status &status_;
    std::vector<std::string_view> asked_;
};

} // namespace Llm
