// A GGUF file is a header with typed metadata and a list of tensors, and then their data, each at an aligned offset.
#include "op_desc/io/gguf_part.h"

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <vector>

namespace Mki::Detail {
namespace {

constexpr uint32_t kGgufMagic = 0x46554747;
constexpr uint32_t kMaxGgufRank = 4;
constexpr int64_t kUsualAlignment = 32;

enum class GgufType : uint8_t {
    UINT8,
    INT8,
    UINT16,
    INT16,
    UINT32,
    INT32,
    FLOAT32,
    BOOL,
    STRING,
    ARRAY,
    UINT64,
    INT64,
    FLOAT64
};

constexpr auto kPlainTypes = std::to_array<std::pair<uint32_t, TensorDType>>({{0, TENSOR_DTYPE_FLOAT},
                                                                              {1, TENSOR_DTYPE_FLOAT16},
                                                                              {24, TENSOR_DTYPE_INT8},
                                                                              {25, TENSOR_DTYPE_INT16},
                                                                              {26, TENSOR_DTYPE_INT32},
                                                                              {27, TENSOR_DTYPE_INT64},
                                                                              {28, TENSOR_DTYPE_DOUBLE},
                                                                              {30, TENSOR_DTYPE_BF16}});

constexpr auto kLackedTypes = std::to_array<std::pair<uint32_t, std::string_view>>({{9, "Q8_1"},
                                                                                    {10, "Q2_K"},
                                                                                    {11, "Q3_K"},
                                                                                    {15, "Q8_K"},
                                                                                    {16, "IQ2_XXS"},
                                                                                    {17, "IQ2_XS"},
                                                                                    {18, "IQ3_XXS"},
                                                                                    {19, "IQ1_S"},
                                                                                    {21, "IQ3_S"},
                                                                                    {22, "IQ2_S"},
                                                                                    {29, "IQ1_M"},
                                                                                    {34, "TQ1_0"},
                                                                                    {35, "TQ2_0"},
                                                                                    {40, "NVFP4"}});

template <class Table> auto FindGgufType(const Table &table, uint32_t type)
{
    const auto found = std::ranges::find(table, type, &Table::value_type::first);
    return found != table.end() ? std::optional(found->second) : std::nullopt;
}

Result<StoredTensor> DescribeGgufTensor(uint32_t type, const Dims &dims)
{
    StoredTensor stored = {
        .path = {}, .desc = {.dtype = FindGgufType(kPlainTypes, type).value_or(TENSOR_DTYPE_UINT8), .dims = dims}};
    MKI_RETURN_IF_ERROR(stored.desc.Validate());
    if (stored.desc.dtype != TENSOR_DTYPE_UINT8) {
        return stored;
    }
    const auto *info =
        std::ranges::find(kFormatInfos, int64_t{type}, [](const FormatInfo &each) { return int64_t{each.gguf.type}; });
    if (info == kFormatInfos.end()) {
        return Fail(ErrorCode::UNSUPPORTED, "it has the type ", FindGgufType(kLackedTypes, type).value_or(StrCat(type)),
                    ", and the quantised types that mki has are ",
                    ToString(FormatsWhere([](const FormatInfo &each) { return each.IsGguf(); })));
    }
    if (dims.empty() || dims.back() % info->gguf.weights != 0) {
        return InvalidArgument("the rows of ", dims, " are no whole number of ", info->name, "'s blocks of ",
                               info->gguf.weights);
    }
    stored.quantised = {TENSOR_DTYPE_FLOAT, info->format, dims, {}, info->gguf.weights};
    stored.desc.dims.back() = dims.back() / info->gguf.weights * info->gguf.bytes;
    MKI_RETURN_IF_ERROR(stored.desc.Validate());
    return stored;
}

// It checks each count against the limits and the file's size before it allocates for it.
class GgufParser {
public:
    GgufParser(const std::filesystem::path &path, uint64_t fileBytes)
        : file_{path}, stream_(path, std::ios::binary), fileBytes_(fileBytes)
    {
    }

    Result<GgufFile> Parse()
    {
        MKI_RETURN_IF_ERROR(ReadHeader().At(file_.path.string()));
        MKI_ASSIGN_OR_RETURN(const int64_t alignment,
                             file_.Integer("general.alignment", 1, INT32_MAX, kUsualAlignment));
        MKI_RETURN_IF_ERROR(PlaceTensors(alignment).At(file_.path.string()));
        return std::move(file_);
    }

private:
    struct Listed {
        std::string name;
        Dims dims = {};
        uint32_t type = 0;
        uint64_t offset = 0;
    };

    Status CheckLeft(uint64_t bytes) const
    {
        if (bytes > fileBytes_ - position_) {
            return InvalidArgument("it needs ", bytes, " bytes from byte ", position_, " on, but the file ends at ",
                                   fileBytes_, "; it is cut short or damaged");
        }
        return position_ + bytes <= GgufFile::kMaxHeaderBytes
                   ? Status()
                   : Fail(ErrorCode::RESOURCE_EXHAUSTED, "the header is above the limit of ", GgufFile::kMaxHeaderBytes,
                          " bytes");
    }

    Status ReadBytes(void *to, uint64_t bytes)
    {
        MKI_RETURN_IF_ERROR(CheckLeft(bytes));
        position_ += bytes;
        return stream_.read(static_cast<char *>(to), static_cast<std::streamsize>(bytes))
                   ? Status()
                   : InvalidArgument("it cannot be read");
    }

    template <class T, class As = T> Result<As> Read()
    {
        T value = {};
        MKI_RETURN_IF_ERROR(ReadBytes(&value, sizeof(value)));
        return As(value);
    }

    Result<std::string> ReadString()
    {
        MKI_ASSIGN_OR_RETURN(const uint64_t length, Read<uint64_t>());
        MKI_RETURN_IF_ERROR(CheckLeft(length));
        std::string text(length, '\0');
        MKI_RETURN_IF_ERROR(ReadBytes(text.data(), length));
        return text;
    }

    Result<uint64_t> ReadValueCount()
    {
        MKI_ASSIGN_OR_RETURN(const uint64_t count, Read<uint64_t>());
        MKI_RETURN_IF_ERROR(CheckLeft(count));
        values_ += count;
        if (values_ > GgufFile::kMaxValues) {
            return Fail(ErrorCode::RESOURCE_EXHAUSTED, "the metadata is above the limit of ", GgufFile::kMaxValues,
                        " values");
        }
        return count;
    }

    Result<GgufType> ReadType()
    {
        MKI_ASSIGN_OR_RETURN(const uint32_t type, Read<uint32_t>());
        if (type > static_cast<uint32_t>(GgufType::FLOAT64)) {
            return InvalidArgument("it has the type ", type, ", which GGUF does not define");
        }
        return static_cast<GgufType>(type);
    }

    Result<Json> ReadArray(int depth)
    {
        if (depth > GgufFile::kMaxNesting) {
            return Fail(ErrorCode::RESOURCE_EXHAUSTED, "its arrays nest deeper than the limit of ",
                        GgufFile::kMaxNesting);
        }
        MKI_ASSIGN_OR_RETURN(const GgufType type, ReadType());
        MKI_ASSIGN_OR_RETURN(const uint64_t count, ReadValueCount());
        Json::Array elements(count);
        for (Json &element : elements) {
            MKI_ASSIGN_OR_RETURN(element, ReadValue(type, depth));
        }
        return Json(std::move(elements));
    }

    Result<Json> ReadValue(GgufType type, int depth)
    {
        switch (type) {
        case GgufType::UINT8: return Read<uint8_t, Json>();
        case GgufType::INT8: return Read<int8_t, Json>();
        case GgufType::UINT16: return Read<uint16_t, Json>();
        case GgufType::INT16: return Read<int16_t, Json>();
        case GgufType::UINT32: return Read<uint32_t, Json>();
        case GgufType::INT32: return Read<int32_t, Json>();
        case GgufType::INT64: return Read<int64_t, Json>();
        case GgufType::FLOAT32: return Read<float, Json>();
        case GgufType::FLOAT64: return Read<double, Json>();
        case GgufType::ARRAY: return ReadArray(depth + 1);
        case GgufType::UINT64: {
            MKI_ASSIGN_OR_RETURN(const uint64_t number, Read<uint64_t>());
            return number <= INT64_MAX ? Json(number) : Json(static_cast<double>(number));
        }
        case GgufType::BOOL: {
            MKI_ASSIGN_OR_RETURN(const int byte, Read<uint8_t>());
            return byte <= 1 ? Result<Json>(byte == 1) : InvalidArgument("it is ", byte, ", which bool cannot hold");
        }
        case GgufType::STRING: break;
        }
        MKI_ASSIGN_OR_RETURN(const std::string text, ReadString());
        return Json(text);
    }

    Status ReadEntry(const std::string &key)
    {
        MKI_ASSIGN_OR_RETURN(const GgufType type, ReadType());
        MKI_ASSIGN_OR_RETURN(Json value, ReadValue(type, 0));
        return file_.metadata.emplace(key, std::move(value)).second ? Status() : InvalidArgument("it is repeated");
    }

    Status ReadListed(Listed &tensor)
    {
        MKI_ASSIGN_OR_RETURN(const uint32_t rank, Read<uint32_t>());
        if (rank > kMaxGgufRank) {
            return InvalidArgument("it has ", rank, " axes, and GGUF allows ", kMaxGgufRank);
        }
        for (uint32_t axis = 0; axis < rank; ++axis) {
            MKI_ASSIGN_OR_RETURN(const int64_t extent, Read<int64_t>());
            tensor.dims.push_back(extent);
        }
        std::ranges::reverse(tensor.dims);
        MKI_ASSIGN_OR_RETURN(tensor.type, Read<uint32_t>());
        MKI_ASSIGN_OR_RETURN(tensor.offset, Read<uint64_t>());
        return {};
    }

    Status CheckVersion()
    {
        if (const Result<uint32_t> magic = Read<uint32_t>(); !magic.Ok() || *magic != kGgufMagic) {
            return InvalidArgument(stream_.is_open() ? "it is no GGUF file, since it does not start with \"GGUF\""
                                                     : "it cannot be read");
        }
        MKI_ASSIGN_OR_RETURN(const uint32_t version, Read<uint32_t>());
        if (version != 0 && version % (1U << 24) == 0) {
            return Fail(ErrorCode::UNSUPPORTED, "it is big-endian, and mki reads little-endian GGUF");
        }
        return version == 2 || version == 3
                   ? Status()
                   : Fail(ErrorCode::UNSUPPORTED, "it is GGUF version ", version, ", needs 2 or 3");
    }

    Status ReadHeader()
    {
        MKI_RETURN_IF_ERROR(CheckVersion());
        MKI_ASSIGN_OR_RETURN(const uint64_t tensors, Read<uint64_t>());
        if (tensors > GgufFile::kMaxTensors) {
            return Fail(ErrorCode::RESOURCE_EXHAUSTED, "it claims ", tensors, " tensors, above the limit of ",
                        GgufFile::kMaxTensors);
        }
        const Result<uint64_t> keys = ReadValueCount();
        MKI_RETURN_IF_ERROR(keys.GetStatus().At("the number of keys"));
        for (uint64_t i = 0; i < *keys; ++i) {
            const Result<std::string> key = ReadString();
            MKI_RETURN_IF_ERROR(key.Ok() ? ReadEntry(*key).At("the key " + *key)
                                         : key.GetStatus().At(StrCat("key ", i)));
        }
        for (uint64_t i = 0; i < tensors; ++i) {
            const Result<std::string> name = ReadString();
            MKI_RETURN_IF_ERROR(name.Ok() ? ReadListed(listed_.emplace_back(*name)).At("the tensor " + *name)
                                          : name.GetStatus().At(StrCat("tensor ", i)));
        }
        return {};
    }

    // `end` is where the tensors before it end, within the data.
    Status Place(const Listed &tensor, uint64_t alignment, uint64_t &end)
    {
        const uint64_t dataStart = (position_ + alignment - 1) / alignment * alignment;
        const uint64_t dataBytes = fileBytes_ - std::min(dataStart, fileBytes_);
        Result<StoredTensor> stored = DescribeGgufTensor(tensor.type, tensor.dims);
        if (!stored.Ok() && stored.GetStatus().Code() != ErrorCode::UNSUPPORTED) {
            return stored.GetStatus();
        }
        const uint64_t bytes = stored.Ok() ? stored->desc.ByteSize() : 0;
        if (tensor.offset % alignment != 0 || (tensor.offset < end && bytes != 0)) {
            return InvalidArgument("its offset is ", tensor.offset, ", needs a multiple of ", alignment, " from ", end,
                                   " on, where the tensor before it ends");
        }
        if (tensor.offset > dataBytes || bytes > dataBytes - tensor.offset) {
            return InvalidArgument("it has ", bytes, " bytes at offset ", tensor.offset, ", but the file has ",
                                   dataBytes, " bytes of data; it is cut short or damaged");
        }
        end = std::max(end, tensor.offset + bytes);
        if (stored.Ok()) {
            stored->path = file_.path;
            stored->byteOffset = dataStart + tensor.offset;
        } else {
            stored = stored.GetStatus().At("the tensor " + tensor.name).At(file_.path.string());
        }
        return file_.tensors.emplace(tensor.name, std::move(stored)).second ? Status()
                                                                            : InvalidArgument("it is repeated");
    }

    Status PlaceTensors(uint64_t alignment)
    {
        if (!std::has_single_bit(alignment)) {
            return InvalidArgument("general.alignment is ", alignment, ", needs a power of two");
        }
        std::ranges::stable_sort(listed_, {}, &Listed::offset);
        uint64_t end = 0;
        for (const Listed &tensor : listed_) {
            MKI_RETURN_IF_ERROR(Place(tensor, alignment, end).At("the tensor " + tensor.name));
        }
        return {};
    }

    GgufFile file_;
    std::ifstream stream_;
    uint64_t fileBytes_;
    uint64_t position_ = 0;
    uint64_t values_ = 0;
    std::vector<Listed> listed_;
};

} // namespace

Result<GgufFile> ReadGgufPart(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const uint64_t fileBytes, FileSize(path));
    return GgufParser(path, fileBytes).Parse();
}

} // namespace Mki::Detail
