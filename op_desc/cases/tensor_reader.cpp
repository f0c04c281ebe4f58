#include "op_desc/cases/tensor_reader.h"

#include <algorithm>
#include <array>

#include "op_desc/files.h"
#include "op_desc/tensor_file.h"

namespace Mki::Detail {
namespace {

constexpr auto kTensorKeys =
    std::to_array<std::string_view>({"dtype", "dims", "data", "fill", "set", "random", "file", "key", "strides",
                                     "offset", "pack", "format", "groupSize"});

Status CheckKeyCombination(const JsonCursor &tensor)
{
    MKI_RETURN_IF_ERROR(tensor.CheckKeys(kTensorKeys));
    std::string_view source;
    for (const std::string_view key : {"data", "fill", "random", "file"}) {
        if (const auto member = tensor.Find(key)) {
            if (!source.empty()) {
                return member->Refuse("a tensor has one source, and this one has \"", source, "\" too");
            }
            source = key;
        }
    }
    if (const auto set = tensor.Find("set"); set && source != "fill" && source != "random") {
        return set->Refuse(R"(it needs "fill" or "random" beside it)");
    }
    if (const auto key = tensor.Find("key"); key && source != "file") {
        return key->Refuse(R"(it needs "file" beside it)");
    }
    if (const auto groupSize = tensor.Find("groupSize"); groupSize && !tensor.Find("pack") && !tensor.Find("format")) {
        return groupSize->Refuse(R"(it needs "pack" or "format" beside it)");
    }
    return {};
}

Result<AsdOps::OpParam::PackWeight> ReadPacking(const JsonCursor &tensor, const JsonCursor &pack)
{
    using AsdOps::OpParam::PackWeight;
    MKI_ASSIGN_OR_RETURN(const int64_t format, pack.ReadEnumerator(MkiEnumerators(PackWeight::Format())));
    PackWeight param = {static_cast<PackWeight::Format>(format)};
    if (const auto groupSize = tensor.Find("groupSize")) {
        MKI_ASSIGN_OR_RETURN(const int64_t size, groupSize->ReadInteger(1, INT32_MAX));
        param.groupSize = static_cast<int32_t>(size);
    }
    return param;
}

Result<FileSource> ReadFileSource(const JsonCursor &tensor, const JsonCursor &file, const std::filesystem::path &folder)
{
    MKI_ASSIGN_OR_RETURN(const std::string name, file.ReadText());
    if (name.find('\0') != std::string::npos) {
        return file.Needs("a file name");
    }
    FileSource source = {folder / name};
    if (const auto key = tensor.Find("key")) {
        MKI_ASSIGN_OR_RETURN(source.key, key->ReadText());
    }
    return source;
}

// Those of the first elements. Reading the data checks that the others agree.
Dims DimsOfNested(const Json &data)
{
    Dims dims;
    for (const auto *list = data.GetIf<Json::Array>(); list != nullptr;) {
        dims.push_back(std::ssize(*list));
        list = list->empty() ? nullptr : list->front().GetIf<Json::Array>();
    }
    return dims;
}

// `desc` arrives with what a file's header says, if there is one.
Status ReadDesc(const JsonCursor &tensor, const Dims *readDims, TensorDesc &desc)
{
    const bool hasHeader = desc.IsPresent();
    if (!hasHeader || tensor.Find("dtype")) {
        MKI_ASSIGN_OR_RETURN(const JsonCursor dtype, tensor.Require("dtype"));
        MKI_ASSIGN_OR_RETURN(const int64_t number, dtype.ReadEnumerator(MkiEnumerators(TensorDType())));
        desc.dtype = static_cast<TensorDType>(number);
        if (!desc.IsPresent()) {
            return dtype.Needs(ToString(kAllDtypes));
        }
    }
    if (readDims != nullptr) {
        desc.dims = *readDims;
    } else if (const auto data = tensor.Find("data");
               data && !tensor.Find("dims") && !tensor.Find("strides") && !tensor.Find("offset")) {
        desc.dims = DimsOfNested(data->Get());
    } else if (!hasHeader || tensor.Find("dims")) {
        MKI_ASSIGN_OR_RETURN(const JsonCursor dims, tensor.Require("dims"));
        MKI_ASSIGN_OR_RETURN(desc.dims, dims.ReadIntegers());
    }
    if (const auto strides = tensor.Find("strides")) {
        MKI_ASSIGN_OR_RETURN(desc.strides, strides->ReadIntegers());
    }
    return {};
}

Result<TensorFormat> ReadImportedFormat(const JsonCursor &format)
{
    MKI_ASSIGN_OR_RETURN(const std::string name, format.ReadText());
    const Result<TensorFormat> found =
        FindFormat(name, FormatsWhere([](const FormatInfo &info) { return info.IsImported(); }));
    return found.Ok() ? found : format.Locate(found.GetStatus());
}

// `inFile` is the weight that a GGUF file has there, or else absent.
Result<TensorDesc> ReadImportedDesc(const JsonCursor &tensor, const Dims *readDims, const TensorDesc &inFile)
{
    for (const std::string_view key : {"pack", "strides", "offset"}) {
        if (const auto member = tensor.Find(key)) {
            return member->Refuse("a weight that is already quantised cannot have it");
        }
    }
    TensorDesc desc = {.dtype = TENSOR_DTYPE_FLOAT, .format = inFile.format, .dims = inFile.dims};
    if (const auto format = tensor.Find("format")) {
        MKI_ASSIGN_OR_RETURN(desc.format, ReadImportedFormat(*format));
        if (inFile.IsPresent() && desc.format != inFile.format) {
            return format->Refuse("the file holds ", inFile);
        }
    }
    MKI_RETURN_IF_ERROR(inFile.IsPresent() || readDims != nullptr ? Status() : tensor.Require("dims").GetStatus());
    MKI_RETURN_IF_ERROR(ReadDesc(tensor, readDims, desc));
    const FormatInfo &info = InfoOf(desc.format);
    MKI_ASSIGN_OR_RETURN(const int64_t groupSize,
                         tensor.Integer("groupSize", 1, INT32_MAX,
                                        info.IsGguf() ? std::optional<int64_t>(info.gguf.weights) : std::nullopt));
    desc.groupSize = static_cast<int32_t>(groupSize);
    MKI_RETURN_IF_ERROR(tensor.Locate(desc.Validate()));
    return desc;
}

Result<Scalar> ReadElement(const JsonCursor &element, TensorDType dtype)
{
    if (const bool *flag = element.Get().GetIf<bool>(); flag != nullptr && dtype == TENSOR_DTYPE_BOOL) {
        return Scalar(*flag);
    }
    MKI_ASSIGN_OR_RETURN(const Scalar value, element.ReadNumber());
    MKI_RETURN_IF_ERROR(element.Locate(ElementBits(value, dtype).GetStatus()));
    return value;
}

bool IsList(const Json &json) { return json.GetIf<Json::Array>() != nullptr; }

Status AppendElement(const JsonCursor &element, TensorDType dtype, DataSource &data)
{
    MKI_ASSIGN_OR_RETURN(data.values.emplace_back(), ReadElement(element, dtype));
    return {};
}

Status AppendNested(const JsonCursor &nested, const TensorDesc &desc, size_t axis, DataSource &data)
{
    if (axis == desc.Rank()) {
        return AppendElement(nested, desc.dtype, data);
    }
    const auto *elements = nested.Get().GetIf<Json::Array>();
    if (elements == nullptr || std::ssize(*elements) != desc.dims[axis]) {
        return nested.Needs(StrCat("a list of ", desc.dims[axis], " for axis ", axis, " of ", desc.dims));
    }
    return nested.ForEach([&](const JsonCursor &inner) { return AppendNested(inner, desc, axis + 1, data); });
}

Result<TensorSource> ReadData(const JsonCursor &values, const TensorSpec &spec)
{
    DataSource data;
    const auto *elements = values.Get().GetIf<Json::Array>();
    const auto append = [&](const JsonCursor &element) { return AppendElement(element, spec.desc.dtype, data); };
    if (elements == nullptr) {
        MKI_RETURN_IF_ERROR(append(values));
    } else if (std::ranges::none_of(*elements, IsList)) {
        MKI_RETURN_IF_ERROR(values.ForEach(append));
    } else if (spec.IsView()) {
        return values.Refuse(R"(with "strides" or "offset" it is the storage, and must be flat)");
    } else {
        MKI_RETURN_IF_ERROR(AppendNested(values, spec.desc, 0, data));
    }
    return TensorSource(std::move(data));
}

Result<Exceptions> ReadExceptions(const JsonCursor &tensor, TensorDType dtype)
{
    Exceptions exceptions;
    if (const auto set = tensor.Find("set")) {
        MKI_RETURN_IF_ERROR(set->ForEach([&](const JsonCursor &entry) {
            MKI_ASSIGN_OR_RETURN(const auto pair, entry.ReadPair("[flat index, value]"));
            MKI_ASSIGN_OR_RETURN(const int64_t index, pair.first.ReadInteger());
            MKI_ASSIGN_OR_RETURN(const Scalar other, ReadElement(pair.second, dtype));
            exceptions.emplace_back(index, other);
            return Status();
        }));
    }
    return exceptions;
}

Result<TensorSource> ReadFill(const JsonCursor &tensor, const JsonCursor &value, TensorDType dtype)
{
    FillSource fill;
    MKI_ASSIGN_OR_RETURN(fill.value, ReadElement(value, dtype));
    MKI_ASSIGN_OR_RETURN(fill.set, ReadExceptions(tensor, dtype));
    return TensorSource(std::move(fill));
}

Result<TensorSource> ReadRandom(const JsonCursor &tensor, const JsonCursor &bounds, TensorDType dtype)
{
    RandomSource random;
    MKI_ASSIGN_OR_RETURN(const auto pair, bounds.ReadPair("[low, high]"));
    MKI_ASSIGN_OR_RETURN(random.low, ReadElement(pair.first, dtype));
    MKI_ASSIGN_OR_RETURN(random.high, ReadElement(pair.second, dtype));
    MKI_ASSIGN_OR_RETURN(random.set, ReadExceptions(tensor, dtype));
    return TensorSource(std::move(random));
}

Result<TensorSource> ReadInlineSource(const JsonCursor &tensor, const TensorSpec &spec)
{
    if (const auto data = tensor.Find("data")) {
        return ReadData(*data, spec);
    }
    if (const auto fill = tensor.Find("fill")) {
        return ReadFill(tensor, *fill, spec.desc.dtype);
    }
    if (const auto random = tensor.Find("random")) {
        return ReadRandom(tensor, *random, spec.desc.dtype);
    }
    return spec.source;
}

} // namespace

Result<TensorSpec> ReadTensorSpec(const JsonCursor &tensor, const std::filesystem::path &folder, const Dims *dims)
{
    MKI_RETURN_IF_ERROR(CheckKeyCombination(tensor));
    TensorSpec spec;
    TensorDesc quantisedInFile;
    if (const auto file = tensor.Find("file")) {
        MKI_ASSIGN_OR_RETURN(const FileSource source, ReadFileSource(tensor, *file, folder));
        if (!HasExtension(source.path, ".bin")) {
            const Result<StoredTensor> stored = FindInFile(source.path, source.key, TENSOR_DTYPE_UNDEFINED);
            MKI_RETURN_IF_ERROR(file->Locate(stored.GetStatus()));
            spec.desc = {.dtype = stored->desc.dtype, .dims = stored->desc.dims};
            quantisedInFile = stored->quantised;
        }
        spec.source = source;
    }
    if (tensor.Find("format") || (quantisedInFile.IsPresent() && !tensor.Find("dtype"))) {
        MKI_ASSIGN_OR_RETURN(spec.imported, ReadImportedDesc(tensor, dims, quantisedInFile));
        spec.desc = TensorSpec::OfImported(spec.CallDesc()).desc;
    } else {
        MKI_RETURN_IF_ERROR(ReadDesc(tensor, dims, spec.desc));
    }
    if (const auto offset = tensor.Find("offset")) {
        MKI_ASSIGN_OR_RETURN(spec.offset, offset->ReadInteger(0));
    }
    if (const auto pack = tensor.Find("pack")) {
        MKI_ASSIGN_OR_RETURN(spec.pack, ReadPacking(tensor, *pack));
    }
    MKI_ASSIGN_OR_RETURN(spec.source, ReadInlineSource(tensor, spec));
    if (spec.desc.Validate().Ok()) {
        MKI_RETURN_IF_ERROR(tensor.Locate(CountStorage(spec).GetStatus()));
    }
    return spec;
}

Status CheckSource(const JsonCursor &tensor, const TensorSpec &spec, bool isInput, bool needsElements)
{
    const bool isMissing = needsElements && spec.LacksSource();
    if (isInput) {
        return isMissing && !kAnyFloatDtypes.Contains(spec.desc.dtype)
                   ? tensor.Refuse(spec.desc, R"( needs "data", "fill", "random" or "file")")
                   : Status();
    }
    if (spec.imported) {
        return tensor.Refuse(R"(an expected output cannot have a "format"; give the floats that it stands for)");
    }
    if (isMissing || std::holds_alternative<RandomSource>(spec.source)) {
        return tensor.Refuse(R"(an expected output needs "data", "fill" or "file")");
    }
    return tensor.Locate(spec.desc.Validate());
}

} // namespace Mki::Detail
