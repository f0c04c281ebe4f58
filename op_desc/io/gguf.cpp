#include "op_desc/gguf.h"

#include <iomanip>
#include <sstream>

#include "op_desc/io/gguf_part.h"
#include "op_desc/io/tensor_index.h"

namespace Mki {
namespace {

constexpr int64_t kMaxGgufParts = UINT16_MAX;

std::string EndOfPartName(int64_t index, int64_t parts)
{
    std::ostringstream name;
    name << std::setfill('0') << '-' << std::setw(5) << std::to_string(index + 1) << "-of-" << std::setw(5)
         << std::to_string(parts) << ".gguf";
    return name.str();
}

// `convert` gives nothing for a value that is not as `needs` says.
template <class T, class Convert>
Result<T> ReadMetadata(const GgufFile &file, std::string_view key, std::optional<T> fallback, std::string_view needs,
                       const Convert &convert)
{
    const auto found = file.metadata.find(key);
    if (found == file.metadata.end()) {
        return fallback ? Result<T>(*fallback)
                        : Fail(ErrorCode::NOT_FOUND, file.path.string(), ": the key ", key, " is missing");
    }
    if (const std::optional<T> value = convert(found->second)) {
        return *value;
    }
    return InvalidArgument(file.path.string(), ": ", key, " is ",
                           found->second.GetIf<Json::Array>() ? "an array" : ToString(found->second), ", needs ",
                           needs);
}

Result<GgufFile> ReadNumberedPart(const std::string &stem, int64_t index, int64_t parts)
{
    Result<GgufFile> part = Detail::ReadGgufPart(stem + EndOfPartName(index, parts));
    MKI_RETURN_IF_ERROR(part.GetStatus().At(StrCat("part ", index + 1, " of ", parts)));
    MKI_RETURN_IF_ERROR(part->Integer("split.no", index, index).GetStatus());
    MKI_RETURN_IF_ERROR(part->Integer("split.count", parts, parts).GetStatus());
    return part;
}

Result<GgufFile> JoinParts(const std::string &stem, int64_t parts)
{
    MKI_ASSIGN_OR_RETURN(GgufFile whole, ReadNumberedPart(stem, 0, parts));
    for (int64_t index = 1; index < parts; ++index) {
        MKI_ASSIGN_OR_RETURN(GgufFile part, ReadNumberedPart(stem, index, parts));
        whole.tensors.merge(part.tensors);
        if (!part.tensors.empty()) {
            return InvalidArgument(part.path.string(), ": the tensor ", part.tensors.begin()->first,
                                   " is in another part too");
        }
    }
    const int64_t found = std::ssize(whole.tensors);
    MKI_RETURN_IF_ERROR(whole.Integer("split.tensors.count", found, found).GetStatus());
    return whole;
}

Result<Detail::TensorIndex> ReadGgufIndex(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(GgufFile file, GgufFile::Read(path));
    return std::move(file.tensors);
}

} // namespace

Result<GgufFile> GgufFile::Read(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(GgufFile named, Detail::ReadGgufPart(path));
    MKI_ASSIGN_OR_RETURN(const int64_t parts, named.Integer("split.count", 0, kMaxGgufParts, 1));
    if (parts <= 1) { // a file that was merged again says 0
        return named;
    }
    MKI_ASSIGN_OR_RETURN(const int64_t index, named.Integer("split.no", 0, parts - 1));
    const std::string end = EndOfPartName(index, parts);
    const std::string &name = path.native();
    if (!name.ends_with(end)) {
        return InvalidArgument(name, ": it is part ", index + 1, " of ", parts, ", so its name must end in ", end,
                               " for the others to be found");
    }
    return JoinParts(name.substr(0, name.size() - end.size()), parts);
}

Result<int64_t> GgufFile::Integer(std::string_view key, int64_t min, int64_t max, std::optional<int64_t> fallback) const
{
    return ReadMetadata(*this, key, fallback, min == max ? StrCat(min) : StrCat("an integer from ", min, " to ", max),
                        [&](const Json &value) {
                            const auto *number = value.GetIf<int64_t>();
                            return number != nullptr && *number >= min && *number <= max ? std::optional(*number)
                                                                                         : std::nullopt;
                        });
}

Result<double> GgufFile::Number(std::string_view key, double min, double max, std::optional<double> fallback) const
{
    return ReadMetadata(*this, key, fallback, min == max ? StrCat(min) : StrCat("a float from ", min, " to ", max),
                        [&](const Json &value) {
                            const auto *number = value.GetIf<double>();
                            return number != nullptr && *number >= min && *number <= max ? std::optional(*number)
                                                                                         : std::nullopt;
                        });
}

Result<std::string> GgufFile::Text(std::string_view key, std::optional<std::string> fallback) const
{
    return ReadMetadata(*this, key, std::move(fallback), "a string", [](const Json &value) {
        const auto *text = value.GetIf<std::string>();
        return text != nullptr ? std::optional(*text) : std::nullopt;
    });
}

Result<StoredTensor> FindInGguf(const std::filesystem::path &path, std::string_view key)
{
    return Detail::FindInIndex(path, key, ReadGgufIndex);
}

} // namespace Mki
