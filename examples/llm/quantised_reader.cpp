// How each quantiser names and stores the codes, scales and zeros of a module.
#include "examples/llm/quantised_reader.h"

#include <algorithm>

#include "examples/llm/memory.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::ImportWeight;
using Input = QuantisedMatrix::Input;

constexpr int64_t kFloat8Block = 128;

int64_t PartsFor(int64_t whole, int64_t part) { return (whole + part - 1) / part; }

template <class T> std::span<T> ElementsOf(const Input &input)
{
    return {static_cast<T *>(input.tensor.data), input.tensor.dataSize / sizeof(T)};
}

class ModuleReader {
public:
    ModuleReader(Checkpoint &checkpoint, const Quantisation &quantisation, const std::string &module, int64_t rows,
                 int64_t columns)
        : checkpoint_(checkpoint), quantisation_(quantisation), prefix_(module + "."), rows_(rows), columns_(columns)
    {
    }

    Result<QuantisedMatrix> OfGguf()
    {
        MKI_ASSIGN_OR_RETURN(const Stored stored, checkpoint_.GetAny(prefix_ + "weight"));
        const FormatInfo &type = InfoOf(stored.ggufType);
        const Dims &dims = stored.desc.dims;
        if (dims.size() != 2 || dims[0] != rows_ || dims[1] / type.gguf.bytes * type.gguf.weights != columns_) {
            return checkpoint_.Refuse(prefix_ + "weight", StrCat("is ", stored.desc, " of ", type.name,
                                                                 "'s blocks, but the model's config calls for ",
                                                                 Dims{rows_, columns_}, " weights"));
        }
        MKI_ASSIGN_OR_RETURN(Input codes, Read("weight", TENSOR_DTYPE_UINT8, dims));
        codes.columns = {1, type.gguf.weights, type.gguf.bytes};
        const auto sources = MkiEnumerators(ImportWeight::Source());
        const auto source = std::ranges::find(sources, StrCat("SOURCE_", type.name), &Enumerator::name)->value;
        return QuantisedMatrix{static_cast<ImportWeight::Source>(source), rows_, columns_, {codes}};
    }

    Result<QuantisedMatrix> OfMxfp4()
    {
        constexpr int64_t kGroup = 32;
        MKI_ASSIGN_OR_RETURN(Input codes, Read("blocks", TENSOR_DTYPE_UINT8, {rows_, columns_ / kGroup, kGroup / 2}));
        MKI_ASSIGN_OR_RETURN(Input scales, Read("scales", TENSOR_DTYPE_UINT8, {rows_, columns_ / kGroup}));
        codes.tensor.desc.dims = {rows_, columns_ / kGroup * kGroup / 2};
        codes.columns = {1, kGroup, kGroup / 2};
        scales.columns = {1, kGroup};
        return QuantisedMatrix{ImportWeight::SOURCE_MXFP4, rows_, columns_, {codes, scales}};
    }

    // GPTQ and AWQ store the transpose, with eight codes in a word.
    Result<QuantisedMatrix> OfWords(ImportWeight::Source source)
    {
        const bool isAwq = source == ImportWeight::SOURCE_AWQ;
        MKI_ASSIGN_OR_RETURN(const int64_t groups, CountGroups("scales", 0));
        MKI_ASSIGN_OR_RETURN(Input codes, Read("qweight", TENSOR_DTYPE_INT32,
                                               isAwq ? Dims{columns_, rows_ / 8} : Dims{columns_ / 8, rows_}));
        MKI_ASSIGN_OR_RETURN(Input scales, Read("scales", kFloatDtypes, {groups, rows_}));
        MKI_ASSIGN_OR_RETURN(Input zeros, Read("qzeros", TENSOR_DTYPE_INT32, {groups, PartsFor(rows_, 8)}));
        MKI_RETURN_IF_ERROR(CheckOrder("g_idx", groups));
        codes.rows = {1, isAwq ? 8 : 1};
        codes.columns = {0, isAwq ? 1 : 8};
        scales.rows = {1};
        zeros.rows = {1, 8};
        scales.columns = zeros.columns = {0, groups == 1 ? 0 : columns_ / groups};
        return QuantisedMatrix{source, rows_, columns_, {codes, scales, zeros}};
    }

    Result<QuantisedMatrix> OfFloat8()
    {
        const std::string name = checkpoint_.Has(prefix_ + "weight_scale_inv") ? "weight_scale_inv" : "weight_scale";
        MKI_ASSIGN_OR_RETURN(const Input codes, Read("weight", TENSOR_DTYPE_FLOAT8_E4M3, {rows_, columns_}));
        MKI_ASSIGN_OR_RETURN(const Stored stored, checkpoint_.GetAny(prefix_ + name));
        const bool isOne = stored.desc.Numel() == 1;
        const bool hasBlocks = !isOne && stored.desc.dims != Dims{rows_, 1};
        MKI_ASSIGN_OR_RETURN(Input scales,
                             Read(name, kFloatDtypes,
                                  hasBlocks ? Dims{PartsFor(rows_, kFloat8Block), PartsFor(columns_, kFloat8Block)}
                                            : Dims{isOne ? 1 : rows_, 1}));
        scales.rows.weights = hasBlocks ? kFloat8Block : isOne ? 0 : 1;
        scales.columns.weights = hasBlocks ? kFloat8Block : 0;
        return QuantisedMatrix{ImportWeight::SOURCE_FP8, rows_, columns_, {codes, scales}};
    }

    // compressed-tensors' integers are signed. Where it packs them, it adds half their range.
    Result<QuantisedMatrix> OfIntegers()
    {
        const bool isPacked = checkpoint_.Has(prefix_ + "weight_packed");
        MKI_ASSIGN_OR_RETURN(const int64_t groups, CountGroups("weight_scale", 1));
        MKI_ASSIGN_OR_RETURN(const Input codes,
                             isPacked ? ReadPackedCodes() : Read("weight", TENSOR_DTYPE_INT8, {rows_, columns_}));
        const int bits = codes.tensor.desc.dtype == TENSOR_DTYPE_INT8 ? 8 : 4;
        QuantisedMatrix matrix = {
            bits == 8 ? ImportWeight::SOURCE_INT8 : ImportWeight::SOURCE_INT4, rows_, columns_, {codes}};
        auto &[unused, scales, zeros] = matrix.inputs;
        MKI_ASSIGN_OR_RETURN(scales, ReadForEachRow("weight_scale", kFloatDtypes, groups));
        if (const TensorDType dtype = checkpoint_.DtypeOf(prefix_ + "weight_zero_point");
            dtype != TENSOR_DTYPE_UNDEFINED || quantisation_.needsZeros) {
            MKI_ASSIGN_OR_RETURN(zeros, dtype == TENSOR_DTYPE_INT32
                                            ? ReadPackedZeros(bits, groups)
                                            : ReadForEachRow("weight_zero_point", TENSOR_DTYPE_INT8, groups));
            for (int8_t &zero :
                 dtype != TENSOR_DTYPE_INT32 && bits == 4 ? ElementsOf<int8_t>(zeros) : std::span<int8_t>()) {
                zero = static_cast<int8_t>(zero + 8);
            }
        }
        MKI_RETURN_IF_ERROR(CheckOrder("weight_g_idx", groups));
        scales.columns = zeros.columns = {1, groups == 1 ? 0 : columns_ / groups};
        return matrix;
    }

    /// The activations stay floats, so their scales go unused.
    void SkipOtherTensors()
    {
        for (const char *name : {"input_scale", "input_zero_point", "activation_scale", "weight_shape"}) {
            std::ignore = checkpoint_.GetAny(prefix_ + name);
        }
    }

private:
    // A single number may have any rank.
    Result<Input> Read(const std::string &name, DtypeSet dtypes, const Dims &dims)
    {
        MKI_ASSIGN_OR_RETURN(Stored stored, checkpoint_.GetAny(prefix_ + name));
        if (!dtypes.Contains(stored.desc.dtype) || stored.desc.Numel() == 0 ||
            (stored.desc.dims != dims && (stored.desc.Numel() != 1 || dims != Dims{1, 1}))) {
            return checkpoint_.Refuse(prefix_ + name, StrCat("is ", stored.desc, ", but the model's config calls for ",
                                                             dims, " of ", dtypes));
        }
        stored.desc.dims = dims;
        MKI_ASSIGN_OR_RETURN(Input input, Input::Allocate(stored.desc));
        MKI_RETURN_IF_ERROR(checkpoint_.Read(stored, input.memory->Data()));
        return input;
    }

    Result<Input> ReadForEachRow(const std::string &name, DtypeSet dtypes, int64_t groups)
    {
        MKI_ASSIGN_OR_RETURN(const Stored stored, checkpoint_.GetAny(prefix_ + name));
        const bool isOne = stored.desc.Numel() == 1;
        MKI_ASSIGN_OR_RETURN(Input input, Read(name, dtypes, {isOne ? 1 : rows_, groups}));
        if (isOne) {
            input.tensor.desc = {.dtype = stored.desc.dtype, .dims = {rows_, 1}, .strides = {0, 1}};
        }
        return input;
    }

    Result<int64_t> CountGroups(const std::string &scales, size_t axis)
    {
        MKI_ASSIGN_OR_RETURN(const Stored stored, checkpoint_.GetAny(prefix_ + scales));
        const int64_t groups = stored.desc.Rank() == 2 ? stored.desc.dims[axis] : 1;
        for (const int64_t size : quantisation_.groupSizes) {
            if (size > 0 && groups > 1 && groups == PartsFor(columns_, size) && columns_ % size != 0) {
                return checkpoint_.Refuse(prefix_ + scales, StrCat("is for a group_size of ", size,
                                                                   ", which does not divide rows of ", columns_));
            }
        }
        if (groups == 0 || columns_ % groups != 0) {
            return checkpoint_.Refuse(prefix_ + scales,
                                      StrCat("has ", groups, " groups, which do not divide rows of ", columns_));
        }
        return groups;
    }

    Status CheckOrder(const std::string &name, int64_t groups)
    {
        if (!checkpoint_.Has(prefix_ + name)) {
            return {};
        }
        MKI_ASSIGN_OR_RETURN(const Input order, Read(name, TENSOR_DTYPE_INT32, {columns_}));
        for (int64_t column = 0; column < columns_; ++column) {
            if (ElementsOf<int32_t>(order)[column] != column / (columns_ / groups)) {
                return checkpoint_.Refuse(prefix_ + name,
                                          "reorders the groups, as desc_act and actorder do, which is not supported");
            }
        }
        return {};
    }

    Result<Input> ReadPackedCodes()
    {
        MKI_ASSIGN_OR_RETURN(const Stored stored, checkpoint_.GetAny(prefix_ + "weight_packed"));
        const bool hasBytes = stored.desc.dims == Dims{rows_, PartsFor(columns_, 4)};
        const int64_t words = PartsFor(columns_, hasBytes ? 4 : 8);
        MKI_ASSIGN_OR_RETURN(Input codes, Read("weight_packed", TENSOR_DTYPE_INT32, {rows_, words}));
        for (uint32_t &word : hasBytes ? ElementsOf<uint32_t>(codes) : std::span<uint32_t>()) {
            word ^= 0x80808080;
        }
        codes.columns.weights = hasBytes ? 1 : 2;
        codes.tensor.desc = {.dtype = hasBytes ? TENSOR_DTYPE_INT8 : TENSOR_DTYPE_UINT8,
                             .dims = {rows_, columns_ / codes.columns.weights},
                             .strides = {4 * words, 1}};
        return codes;
    }

    // A word has the zeros of neighbouring rows.
    Result<Input> ReadPackedZeros(int bits, int64_t groups)
    {
        const int64_t perWord = 32 / bits;
        MKI_ASSIGN_OR_RETURN(const Input words,
                             Read("weight_zero_point", TENSOR_DTYPE_INT32, {PartsFor(rows_, perWord), groups}));
        MKI_ASSIGN_OR_RETURN(Input zeros, Input::Allocate(Desc(TENSOR_DTYPE_INT8, {rows_, groups})));
        for (int64_t i = 0; i < rows_ * groups; ++i) {
            const int64_t row = i / groups;
            const uint32_t field =
                ElementsOf<uint32_t>(words)[row / perWord * groups + i % groups] >> row % perWord * bits;
            ElementsOf<uint8_t>(zeros)[i] = static_cast<uint8_t>(bits == 4 ? field & 15 : field ^ 0x80);
        }
        return zeros;
    }

    Checkpoint &checkpoint_;
    const Quantisation &quantisation_;
    std::string prefix_;
    int64_t rows_;
    int64_t columns_;
};

} // namespace

bool IsQuantised(const Checkpoint &checkpoint, const ModelConfig &config, const std::string &module)
{
    // Nothing says whether GPT-2's bytes would be transposed as its floats are.
    const TensorDType dtype =
        config.isGpt2 && !config.isGguf ? TENSOR_DTYPE_UNDEFINED : checkpoint.DtypeOf(module + ".weight");
    switch (config.quantisation.quantiser) {
    case Quantiser::NONE: return config.isGguf && dtype == TENSOR_DTYPE_UINT8;
    case Quantiser::MXFP4: return checkpoint.Has(module + ".blocks");
    case Quantiser::FP8: return dtype == TENSOR_DTYPE_FLOAT8_E4M3;
    case Quantiser::COMPRESSED_TENSORS:
        return dtype == TENSOR_DTYPE_FLOAT8_E4M3 || dtype == TENSOR_DTYPE_INT8 ||
               checkpoint.Has(module + ".weight_packed");
    default: return checkpoint.Has(module + ".qweight");
    }
}

Result<QuantisedMatrix> ReadQuantised(Checkpoint &checkpoint, const ModelConfig &config, const std::string &module,
                                      int64_t rows, int64_t columns)
{
    ModuleReader reader(checkpoint, config.quantisation, module, rows, columns);
    switch (config.quantisation.quantiser) {
    case Quantiser::NONE: return reader.OfGguf();
    case Quantiser::MXFP4: return reader.OfMxfp4();
    case Quantiser::GPTQ: return reader.OfWords(ImportWeight::SOURCE_GPTQ);
    case Quantiser::GPTQ_V2: return reader.OfWords(ImportWeight::SOURCE_GPTQ_V2);
    case Quantiser::AWQ: return reader.OfWords(ImportWeight::SOURCE_AWQ);
    default: break;
    }
    reader.SkipOtherTensors();
    return checkpoint.DtypeOf(module + ".weight") == TENSOR_DTYPE_FLOAT8_E4M3 ? reader.OfFloat8() : reader.OfIntegers();
}

} // namespace Llm
