#include "op_desc/recording/options.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace Mki::Detail {
namespace {

std::string_view Variable(const char *name)
{
    const char *value = std::getenv(name);
    return value != nullptr ? value : "";
}

Status Needs(const char *name, std::string_view what)
{
    return InvalidArgument(name, " is \"", Variable(name), "\", needs ", what);
}

// Leaves in `text` what follows the number.
std::optional<int64_t> TakeNumber(std::string_view &text)
{
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    return error == std::errc() && number >= 0 ? std::optional(number) : std::nullopt;
}

Status ReadWhen(RecordOptions &options)
{
    constexpr const char *kName = "MKI_RECORD_WHEN";
    constexpr std::string_view kCall = "call:";
    std::string_view text = Variable(kName);
    if (EqualsIgnoringCase(text, "error")) {
        options.when = RecordWhen::ON_ERROR;
    } else if (EqualsIgnoringCase(text, "nonfinite")) {
        options.when = RecordWhen::NONFINITE;
    } else if (!text.empty() && !EqualsIgnoringCase(text, "always")) {
        options.when = RecordWhen::CALL;
        if (EqualsIgnoringCase(text.substr(0, kCall.size()), kCall)) {
            text.remove_prefix(kCall.size());
            options.call = TakeNumber(text).value_or(0);
        }
        if (options.call == 0 || !text.empty()) {
            return Needs(kName, "always, error, nonfinite or call:N with N from 1");
        }
    }
    return {};
}

Status ReadData(RecordOptions &options)
{
    constexpr const char *kName = "MKI_RECORD_DATA";
    const std::string_view text = Variable(kName);
    options.savesFloats = text.empty() ? std::nullopt : std::optional(text == "1");
    return text == "1" || text.empty() || text == "0" ? Status() : Needs(kName, "0 or 1");
}

Status ReadMaxBytes(RecordOptions &options)
{
    constexpr const char *kName = "MKI_RECORD_MAX_BYTES";
    std::string_view text = Variable(kName);
    if (text.empty()) {
        return {};
    }
    const std::optional<int64_t> number = TakeNumber(text);
    for (int shift = 0; const std::string_view unit : {"", "K", "M", "G"}) {
        if (number && EqualsIgnoringCase(text, unit) && *number <= INT64_MAX >> shift) {
            options.maxBytes = static_cast<uint64_t>(*number) << shift;
            return {};
        }
        shift += 10;
    }
    return Needs(kName, "a number of bytes, which may end in K, M or G");
}

} // namespace

Result<std::optional<RecordOptions>> RecordOptionsFromEnvironment()
{
    RecordOptions options = {.folder = Variable("MKI_RECORD")};
    if (options.folder.empty()) {
        if (!Variable("MKI_RECORD_WHEN").empty()) {
            return InvalidArgument("MKI_RECORD_WHEN needs a folder in MKI_RECORD");
        }
        return std::optional<RecordOptions>();
    }
    MKI_RETURN_IF_ERROR(ReadWhen(options));
    MKI_RETURN_IF_ERROR(ReadData(options));
    MKI_RETURN_IF_ERROR(ReadMaxBytes(options));
    return std::optional(options);
}

} // namespace Mki::Detail
