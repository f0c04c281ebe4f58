// A .npy file is a magic string, a version, the length of a header, that header as a Python dict, and the elements.
#include <array>
#include <utility>

#include "op_desc/files.h"
#include "op_desc/json_cursor.h"
#include "op_desc/tensor_file.h"

namespace Mki {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint32_t kMaxHeaderBytes = 1U << 16U;
constexpr auto kHeaderKeys = std::to_array<std::string_view>({"descr", "fortran_order", "shape"});

// The dict differs from JSON in its quotes, its tuples, its trailing commas, the capitals of True and False, and Python
// 2's `3L`.
std::string DictToJson(std::string text)
{
    constexpr std::string_view kPython = "()TFL";
    constexpr std::string_view kJson = "[]tf ";
    bool isInString = false;
    for (char &letter : text) {
        if (letter == '\'' || letter == '"') {
            letter = '"';
            isInString = !isInString;
        } else if (const size_t index = kPython.find(letter); index != std::string_view::npos && !isInString) {
            letter = kJson[index];
        }
    }
    return text;
}

Status ReadType(const JsonCursor &header, StoredTensor &stored)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor descr, header.Require("descr"));
    if (const auto *text = descr.Get().GetIf<std::string>()) {
        const std::string withoutOrder = text->substr(text->find_first_of("<>|=") == 0 ? 1 : 0);
        // NumPy writes the code, but the format allows whatever `numpy.dtype` takes.
        for (const TensorDType dtype : kAllDtypes) {
            const DtypeInfo &info = InfoOf(dtype);
            if (*text == info.name || (!withoutOrder.empty() && std::ranges::count(info.npyCodes, withoutOrder) != 0)) {
                stored.desc.dtype = dtype;
                stored.isBigEndian = text->starts_with('>');
                return {};
            }
        }
    }
    return descr.Needs(StrCat(kComputeDtypes, "; convert it with astype, or save it as safetensors"));
}

Status ReadLayout(const JsonCursor &header, TensorDesc &desc)
{
    MKI_ASSIGN_OR_RETURN(const JsonCursor shape, header.Require("shape"));
    MKI_ASSIGN_OR_RETURN(desc.dims, shape.ReadIntegers());
    MKI_RETURN_IF_ERROR(shape.Locate(desc.Validate()));
    MKI_ASSIGN_OR_RETURN(const JsonCursor order, header.Require("fortran_order"));
    const bool *isFortran = order.Get().GetIf<bool>();
    if (isFortran == nullptr) {
        return order.Needs("True or False");
    }
    if (*isFortran) {
        int64_t stride = 1;
        for (const int64_t extent : desc.dims) {
            desc.strides.push_back(std::exchange(stride, stride * extent));
        }
    }
    return {};
}

} // namespace

Result<StoredTensor> FindInNpy(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const uint64_t fileBytes, FileSize(path));
    std::string start(kMagic.size() + 2, '\0');
    MKI_RETURN_IF_ERROR(ReadFilePart(path, 0, std::as_writable_bytes(std::span(start))));
    if (!start.starts_with(kMagic)) {
        return InvalidArgument(path.string(), ": it is no NumPy file; save it with numpy.save");
    }
    const auto version = static_cast<uint8_t>(start[kMagic.size()]);
    const auto minor = static_cast<uint8_t>(start.back());
    if (version < 1 || version > 3 || minor != 0) {
        return InvalidArgument(path.string(), ": its NumPy format version is ", version, ".", minor,
                               ", needs 1.0, 2.0 or 3.0");
    }
    uint32_t headerBytes = 0;
    const auto length = std::as_writable_bytes(std::span(&headerBytes, 1)).first(version == 1 ? 2 : 4);
    MKI_RETURN_IF_ERROR(ReadFilePart(path, start.size(), length));
    if (headerBytes > kMaxHeaderBytes) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, path.string(), ": its header is above the limit of ",
                    kMaxHeaderBytes, " bytes");
    }
    std::string dict(headerBytes, '\0');
    MKI_RETURN_IF_ERROR(ReadFilePart(path, start.size() + length.size(), std::as_writable_bytes(std::span(dict))));
    MKI_ASSIGN_OR_RETURN(const JsonDocument header,
                         JsonDocument::ParseTyped(DictToJson(dict), path.string() + " header"));

    StoredTensor stored = {.path = path, .byteOffset = start.size() + length.size() + headerBytes};
    MKI_RETURN_IF_ERROR(JsonCursor(header).CheckKeys(kHeaderKeys));
    MKI_RETURN_IF_ERROR(ReadType(JsonCursor(header), stored));
    MKI_RETURN_IF_ERROR(ReadLayout(JsonCursor(header), stored.desc));
    if (fileBytes - stored.byteOffset != stored.desc.ByteSize()) {
        return InvalidArgument(path.string(), ": it has ", fileBytes - stored.byteOffset, " bytes of data, but ",
                               stored.desc.dtype, stored.desc.dims, " needs ", stored.desc.ByteSize());
    }
    return stored;
}

} // namespace Mki
