// A .safetensors file is the 64-bit length of a header, that header as JSON, and the elements of every tensor.
#include <algorithm>
#include <array>
#include <vector>

#include "mki/memory.h"
#include "op_desc/files.h"
#include "op_desc/json_cursor.h"
#include "op_desc/tensor_file.h"

namespace Mki {
namespace {

using Detail::JsonCursor;

constexpr std::string_view kMetadataKey = "__metadata__";

constexpr std::array<Enumerator, kDtypes.size()> kTypeNames = {{
    {"F32", TENSOR_DTYPE_FLOAT},
    {"F16", TENSOR_DTYPE_FLOAT16},
    {"BF16", TENSOR_DTYPE_BF16},
    {"F64", TENSOR_DTYPE_DOUBLE},
    {"I8", TENSOR_DTYPE_INT8},
    {"U8", TENSOR_DTYPE_UINT8},
    {"I16", TENSOR_DTYPE_INT16},
    {"I32", TENSOR_DTYPE_INT32},
    {"I64", TENSOR_DTYPE_INT64},
    {"BOOL", TENSOR_DTYPE_BOOL},
}};

Result<JsonCursor> FindEntry(const JsonCursor &header, std::string_view key, const std::filesystem::path &path)
{
    std::vector<std::string_view> keys;
    const JsonMember *found = nullptr;
    for (const JsonMember &member : std::get<Json::Object>(header.Get().value)) {
        if (member.key != kMetadataKey) {
            keys.emplace_back(member.key);
            found = key.empty() || member.key == key ? &member : found;
        }
    }
    if (key.empty() && keys.size() > 1) {
        return InvalidArgument(path.string(), ": it has ", keys.size(), " tensors, so give a key, such as \"", keys[0],
                               "\"");
    }
    if (found == nullptr) {
        return Fail(ErrorCode::NOT_FOUND, path.string(), ": it has no tensor \"", key, "\"", DidYouMean(key, keys));
    }
    return header.Child(found->value);
}

Result<TensorDesc> ReadDesc(const JsonCursor &entry)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor dtype, entry.Require("dtype"));
    MKI_ASSIGN_OR_RETURN(const std::string name, dtype.ReadText());
    const Enumerator *type = FindEnumerator(kTypeNames, name);
    if (type == nullptr) {
        return dtype.Needs(ToString(kAllDtypes));
    }
    TensorDesc desc = {.dtype = static_cast<TensorDType>(type->value)};
    MKI_ASSIGN_OR_RETURN(const JsonCursor shape, entry.Require("shape"));
    MKI_ASSIGN_OR_RETURN(desc.dims, shape.ReadIntegers());
    MKI_RETURN_IF_ERROR(shape.Locate(desc.Validate()));
    return desc;
}

Result<uint64_t> ReadStart(const JsonCursor &entry, const TensorDesc &desc, uint64_t dataBytes)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor offsets, entry.Require("data_offsets"));
    MKI_ASSIGN_OR_RETURN(const auto range, offsets.ReadPair("[begin, end]"));
    MKI_ASSIGN_OR_RETURN(const uint64_t begin, range.first.ReadInteger(0));
    MKI_ASSIGN_OR_RETURN(const uint64_t end, range.second.ReadInteger(0));
    if (end > dataBytes) {
        return offsets.Refuse("the tensor ends at byte ", end, ", but the file has ", dataBytes, " bytes of data");
    }
    if (begin + desc.ByteSize() != end) {
        return offsets.Refuse("bytes ", begin, " to ", end, " are not the ", desc.ByteSize(), " that ", desc, " needs");
    }
    return begin;
}

struct Header {
    JsonDocument entries;
    uint64_t dataStart = 0;
    uint64_t dataBytes = 0;
};

Result<Header> ReadHeader(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const uint64_t fileBytes, FileSize(path));
    uint64_t headerBytes = 0;
    MKI_RETURN_IF_ERROR(ReadFilePart(path, 0, std::as_writable_bytes(std::span(&headerBytes, 1))));
    if (headerBytes > fileBytes - sizeof(headerBytes)) {
        return InvalidArgument(path.string(), ": it is no safetensors file, or is cut short: its header claims ",
                               headerBytes, " of its ", fileBytes, " bytes");
    }
    if (headerBytes > kMaxJsonBytes) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, path.string(), ": its header is above the limit of ", kMaxJsonBytes,
                    " bytes");
    }
    std::string text(headerBytes, '\0');
    MKI_RETURN_IF_ERROR(ReadFilePart(path, sizeof(headerBytes), std::as_writable_bytes(std::span(text))));
    MKI_ASSIGN_OR_RETURN(JsonDocument entries, JsonDocument::Parse(text, path.string() + " header"));
    if (entries.Root().GetIf<Json::Object>() == nullptr) {
        return JsonCursor(entries).Needs("an object");
    }
    const uint64_t dataStart = sizeof(headerBytes) + headerBytes;
    return Header{std::move(entries), dataStart, fileBytes - dataStart};
}

Result<StoredTensor> ReadEntry(const JsonCursor &entry, const Header &header, const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const TensorDesc desc, ReadDesc(entry));
    MKI_ASSIGN_OR_RETURN(const uint64_t start, ReadStart(entry, desc, header.dataBytes));
    return StoredTensor{path, desc, header.dataStart + start};
}

} // namespace

Result<StoredTensor> FindInSafetensors(const std::filesystem::path &path, std::string_view key)
{
    MKI_ASSIGN_OR_RETURN(const Header header, ReadHeader(path));
    MKI_ASSIGN_OR_RETURN(const JsonCursor entry, FindEntry(JsonCursor(header.entries), key, path));
    return ReadEntry(entry, header, path);
}

Result<std::map<std::string, StoredTensor>> ListSafetensors(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const Header header, ReadHeader(path));
    const JsonCursor entries(header.entries);
    std::map<std::string, StoredTensor> tensors;
    for (const JsonMember &member : std::get<Json::Object>(entries.Get().value)) {
        if (member.key != kMetadataKey) {
            MKI_ASSIGN_OR_RETURN(tensors[member.key], ReadEntry(entries.Child(member.value), header, path));
        }
    }
    return tensors;
}

Status WriteSafetensors(const std::filesystem::path &path, std::span<const NamedTensor> tensors)
{
    Json::Object entries;
    std::vector<Buffer> copies;
    std::vector<std::string_view> parts(2); // the length and the header come first
    size_t end = 0;
    for (const auto &[name, tensor] : tensors) {
        MKI_RETURN_IF_ERROR(tensor.desc.Validate().At(name));
        if (tensor.dataSize < tensor.desc.ByteSize() || (tensor.data == nullptr && tensor.Numel() != 0)) {
            return InvalidArgument(name, ": its memory is null or too short for ", tensor.desc);
        }
        if (name == kMetadataKey || std::ranges::find(entries, name, &JsonMember::key) != entries.end()) {
            return InvalidArgument("the tensor name \"", name, "\" is repeated or reserved");
        }
        const auto bytes = static_cast<size_t>(tensor.Numel() * ElementSize(tensor.desc.dtype));
        const void *elements = tensor.data;
        if (!tensor.desc.IsContiguous()) {
            MKI_ASSIGN_OR_RETURN(copies.emplace_back(), Buffer::Allocate(bytes));
            CopyRowMajor(tensor, copies.back().Data());
            elements = copies.back().Data();
        }
        parts.emplace_back(static_cast<const char *>(elements), bytes);
        entries.push_back({name, Json::Object{{"dtype", EnumeratorName(kTypeNames, tensor.desc.dtype)},
                                              {"shape", JsonArrayOf(tensor.desc.dims)},
                                              {"data_offsets", Json::Array{end, end + bytes}}}});
        end += bytes;
    }
    std::string header = ToString(Json(std::move(entries)));
    header.append(sizeof(uint64_t) - (header.size() % sizeof(uint64_t)), ' '); // aligns the data
    const uint64_t headerBytes = header.size();
    parts[0] = {reinterpret_cast<const char *>(&headerBytes), sizeof(headerBytes)};
    parts[1] = header;
    return WriteFile(path, parts);
}

} // namespace Mki
