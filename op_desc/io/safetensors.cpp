// A .safetensors file is the 64-bit length of a header, that header as JSON, and the elements of every tensor.
#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "mki/memory.h"
#include "op_desc/files.h"
#include "op_desc/host_copy.h"
#include "op_desc/io/tensor_index.h"
#include "op_desc/json_cursor.h"
#include "op_desc/tensor_file.h"

namespace Mki {
namespace {

using Detail::TensorIndex;

constexpr std::string_view kMetadataKey = "__metadata__";

struct Entry {
    std::string_view name;
    JsonCursor value;
    uint64_t begin = 0;
    uint64_t end = 0;
};

Result<TensorDesc> ReadDesc(const JsonCursor &entry)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor dtype, entry.Require("dtype"));
    MKI_ASSIGN_OR_RETURN(const std::string name, dtype.ReadText());
    const auto *type = std::ranges::find_if(
        kDtypes, [&](TensorDType each) { return EqualsIgnoringCase(InfoOf(each).safetensorsName, name); });
    if (type == kDtypes.end()) {
        return dtype.Needs(ToString(kAllDtypes));
    }
    TensorDesc desc = {.dtype = *type};
    MKI_ASSIGN_OR_RETURN(const JsonCursor shape, entry.Require("shape"));
    MKI_ASSIGN_OR_RETURN(desc.dims, shape.ReadIntegers());
    MKI_RETURN_IF_ERROR(shape.Locate(desc.Validate()));
    return desc;
}

Result<Entry> ReadEntry(std::string_view name, const JsonCursor &value, uint64_t dataBytes)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor offsets, value.Require("data_offsets"));
    MKI_ASSIGN_OR_RETURN(const auto range, offsets.ReadPair("[begin, end]"));
    MKI_ASSIGN_OR_RETURN(const int64_t begin, range.first.ReadInteger(0));
    MKI_ASSIGN_OR_RETURN(const uint64_t end, range.second.ReadInteger(begin));
    if (end > dataBytes) {
        return offsets.Refuse("the tensor ends at byte ", end, ", but the file has ", dataBytes, " bytes of data");
    }
    return Entry{name, value, static_cast<uint64_t>(begin), end};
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

// The format has no checksum. That the tensors cover the data exactly is the only sign of a file that has grown in
// transfer, or whose offsets are wrong.
Result<std::vector<Entry>> ReadEntries(const Header &header)
{
    const JsonCursor root(header.entries);
    std::vector<Entry> entries;
    for (const JsonMember &member : std::get<Json::Object>(root.Get().value)) {
        if (member.key != kMetadataKey) {
            MKI_ASSIGN_OR_RETURN(const Entry entry, ReadEntry(member.key, root.Child(member.value), header.dataBytes));
            entries.push_back(entry);
        }
    }
    std::ranges::sort(entries, {}, [](const Entry &entry) { return std::pair(entry.begin, entry.end); });
    uint64_t covered = 0;
    for (const Entry &entry : entries) {
        if (entry.begin != covered) {
            return entry.value.Refuse("it begins at byte ", entry.begin, ", but the tensors before it end at ",
                                      covered);
        }
        covered = entry.end;
    }
    if (covered != header.dataBytes) {
        return root.Refuse("the tensors end at byte ", covered, ", but the file has ", header.dataBytes,
                           " bytes of data");
    }
    return entries;
}

Result<StoredTensor> Describe(const Entry &entry, uint64_t dataStart, const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const TensorDesc desc, ReadDesc(entry.value));
    if (entry.end - entry.begin != desc.ByteSize()) {
        return entry.value.Refuse("bytes ", entry.begin, " to ", entry.end, " are not the ", desc.ByteSize(), " that ",
                                  desc, " needs");
    }
    return StoredTensor{path, desc, dataStart + entry.begin};
}

Result<TensorIndex> ReadIndex(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const Header header, ReadHeader(path));
    MKI_ASSIGN_OR_RETURN(const std::vector<Entry> entries, ReadEntries(header));
    TensorIndex index;
    for (const Entry &entry : entries) {
        index.emplace(entry.name, Describe(entry, header.dataStart, path));
    }
    return index;
}

} // namespace

Result<StoredTensor> FindInSafetensors(const std::filesystem::path &path, std::string_view key)
{
    return Detail::FindInIndex(path, key, ReadIndex);
}

Result<std::map<std::string, StoredTensor>> ListSafetensors(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(TensorIndex index, ReadIndex(path));
    std::map<std::string, StoredTensor> tensors;
    for (auto &[name, stored] : index) {
        MKI_ASSIGN_OR_RETURN(tensors[name], std::move(stored));
    }
    return tensors;
}

Status WriteSafetensors(const std::filesystem::path &path, std::span<const NamedTensor> tensors, Readers readers)
{
    Json::Object entries;
    std::set<std::string_view> names = {kMetadataKey};
    std::vector<Buffer> copies;
    std::vector<std::string_view> parts(2); // the length and the header come first
    size_t end = 0;
    for (const auto &[name, tensor] : tensors) {
        MKI_RETURN_IF_ERROR(tensor.desc.Validate().At(name));
        if (tensor.dataSize < tensor.desc.ByteSize() || (tensor.data == nullptr && tensor.Numel() != 0)) {
            return InvalidArgument(name, ": its memory is null or too short for ", tensor.desc);
        }
        if (!names.insert(name).second) {
            return InvalidArgument("the tensor name \"", name, "\" is repeated or reserved");
        }
        const auto bytes = static_cast<size_t>(tensor.Numel() * ElementSize(tensor.desc.dtype));
        const void *elements = tensor.data;
        if (!tensor.desc.IsContiguous()) {
            MKI_ASSIGN_OR_RETURN(copies.emplace_back(), Buffer::Allocate(bytes));
            CopyElements({{.dtype = tensor.desc.dtype, .dims = tensor.desc.dims}, copies.back().Data()}, tensor);
            elements = copies.back().Data();
        }
        parts.emplace_back(static_cast<const char *>(elements), bytes);
        entries.push_back({name, Json::Object{{"dtype", InfoOf(tensor.desc.dtype).safetensorsName},
                                              {"shape", JsonArrayOf(tensor.desc.dims)},
                                              {"data_offsets", Json::Array{end, end + bytes}}}});
        end += bytes;
    }
    std::string header = ToString(Json(std::move(entries)));
    header.append(sizeof(uint64_t) - (header.size() % sizeof(uint64_t)), ' '); // aligns the data
    const uint64_t headerBytes = header.size();
    parts[0] = {reinterpret_cast<const char *>(&headerBytes), sizeof(headerBytes)};
    parts[1] = header;
    return WriteFile(path, parts, readers);
}

} // namespace Mki
