#include "kernels/import_weight/source_shape.h"

#include <algorithm>

#include "kernels/common/extents.h"
#include "kernels/common/shapes.h"
#include "mki/formats/packed_layout.h"

namespace AsdOps::ImportWeightOp {
using namespace Mki;
using Source = OpParam::ImportWeight::Source;
using enum Source;
namespace {

constexpr int64_t kChunkTerms = PackedLayout::kQuantisedChunk;
constexpr int64_t kCodesPerWord = 8;
constexpr DtypeSet kIntegerDtypes = {kIndexDtypes, TENSOR_DTYPE_INT8, TENSOR_DTYPE_UINT8, TENSOR_DTYPE_INT16};

// The dims of codes, with other extents for the matrix.
Dims MatrixDims(const LaunchParam &launch, int64_t first, int64_t second)
{
    Dims dims = launch.GetInDesc(CODES).dims;
    dims[dims.size() - 2] = first;
    dims.back() = second;
    return dims;
}

Status ExpectInputs(const LaunchParam &launch, Source source, bool hasScales, std::optional<bool> hasZeros)
{
    if (launch.HasInTensor(SCALES) != hasScales) {
        return InvalidArgument(source, hasScales ? " needs scales" : " takes no scales");
    }
    if (hasZeros && launch.HasInTensor(ZEROS) != *hasZeros) {
        return InvalidArgument(source, *hasZeros ? " needs zeros" : " takes no zeros");
    }
    if (hasScales && launch.GetInDesc(SCALES).Rank() != launch.GetInDesc(CODES).Rank()) {
        return InvalidArgument("scales have dims ", launch.GetInDesc(SCALES).dims, ", need the rank of codes, ",
                               launch.GetInDesc(CODES).dims);
    }
    return {};
}

// A group of the result. Where one scale serves a whole row, that is any length from the row's on.
int32_t GroupSizeFor(int64_t terms, int64_t multiple)
{
    return static_cast<int32_t>(std::clamp<int64_t>(RoundUp(terms, multiple), multiple, PackedLayout::kMaxGroupSize));
}

Result<SourceShape> OfGguf(const LaunchParam &launch, Source source, int64_t rows, int64_t bytes)
{
    // The sources and the formats have the same names.
    const std::string name = ToString(source).substr(std::string_view("SOURCE_").size());
    const FormatInfo &info = *std::ranges::find(kFormatInfos, name, &FormatInfo::name);
    const bool hasScales = source == SOURCE_MXFP4 && launch.HasInTensor(SCALES);
    MKI_RETURN_IF_ERROR(ExpectInputs(launch, source, hasScales, false));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, CODES, "codes", TENSOR_DTYPE_UINT8));
    const int64_t blockBytes = hasScales ? kChunkTerms / 2 : info.gguf.bytes;
    if (bytes % blockBytes != 0) {
        return InvalidArgument("a row of codes has ", bytes, " bytes, which is no whole number of ", name,
                               "'s blocks of ", blockBytes);
    }
    const int64_t blocks = bytes / blockBytes;
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, SCALES, "scales", TENSOR_DTYPE_UINT8, MatrixDims(launch, rows, blocks),
                                     "one for each 32 weights"));
    return SourceShape{
        {TENSOR_DTYPE_FLOAT, info.format, MatrixDims(launch, rows, blocks * info.gguf.weights), {}, info.gguf.weights},
        kChunkTerms};
}

Result<SourceShape> OfFloat8(const LaunchParam &launch, int64_t rows, int64_t depth)
{
    constexpr int64_t kBlock = PackedLayout::kFloat8Group;
    MKI_RETURN_IF_ERROR(ExpectInputs(launch, SOURCE_FP8, true, false));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, CODES, "codes", {TENSOR_DTYPE_FLOAT8_E4M3, TENSOR_DTYPE_UINT8}));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, SCALES, "scales", kFloatDtypes));
    const Dims &scales = launch.GetInDesc(SCALES).dims;
    const Dims ofBlocks = MatrixDims(launch, CeilDiv(rows, kBlock), CeilDiv(depth, kBlock));
    SourceShape shape = {{TENSOR_DTYPE_FLOAT, TENSOR_FORMAT_FP8, MatrixDims(launch, rows, depth)},
                         std::max<int64_t>(depth, 1)};
    if (scales == MatrixDims(launch, 1, 1)) {
        shape.rowsPerScale = std::max<int64_t>(rows, 1);
    } else if (scales == ofBlocks) {
        shape.termsPerScale = shape.rowsPerScale = kBlock;
    } else if (scales != MatrixDims(launch, rows, 1)) {
        return InvalidArgument("scales have dims ", scales, ", need ", MatrixDims(launch, 1, 1), ", ",
                               MatrixDims(launch, rows, 1), " or ", ofBlocks);
    }
    shape.packed.groupSize = GroupSizeFor(shape.termsPerScale, kBlock);
    return shape;
}

TensorFormat IntegerFormat(int bits, TensorDType ofScales, bool hasZeros)
{
    const ScaleKind scale = ofScales == TENSOR_DTYPE_FLOAT     ? ScaleKind::F32
                            : ofScales == TENSOR_DTYPE_FLOAT16 ? ScaleKind::F16
                                                               : ScaleKind::BF16;
    return std::ranges::find_if(kFormatInfos,
                                [&](const FormatInfo &info) {
                                    const Encoding &encoding = info.encoding;
                                    return info.IsImported() && !info.IsGguf() && encoding.codeBits == bits &&
                                           encoding.scale == scale &&
                                           (encoding.offset == OffsetKind::ZERO_POINT) == hasZeros;
                                })
        ->format;
}

Result<SourceShape> OfIntegers(const LaunchParam &launch, Source source, int64_t rows, int64_t depth)
{
    const bool isTransposed = IsTransposed(source);
    const TensorDType ofCodes = isTransposed            ? TENSOR_DTYPE_INT32
                                : source == SOURCE_INT8 ? TENSOR_DTYPE_INT8
                                                        : TENSOR_DTYPE_UINT8;
    MKI_RETURN_IF_ERROR(ExpectInputs(launch, source, true, isTransposed ? std::optional(true) : std::nullopt));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, CODES, "codes", ofCodes));
    const TensorDesc &scales = launch.GetInDesc(SCALES);
    const int64_t groups = scales.dims[scales.Rank() - (isTransposed ? 2 : 1)];
    const Dims ofScales = isTransposed ? MatrixDims(launch, groups, rows) : MatrixDims(launch, rows, groups);
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, SCALES, "scales", kFloatDtypes, ofScales, "one for each row and group"));
    MKI_RETURN_IF_ERROR(isTransposed
                            ? ExpectTensor(launch, ZEROS, "zeros", TENSOR_DTYPE_INT32,
                                           MatrixDims(launch, groups, CeilDiv(rows, kCodesPerWord)), "eight in a word")
                            : ExpectTensor(launch, ZEROS, "zeros", kIntegerDtypes, ofScales, "those of scales"));
    const int64_t terms = groups != 0 ? depth / groups : 0;
    if (terms * groups != depth || (groups > 1 && (terms % kChunkTerms != 0 || terms > PackedLayout::kMaxGroupSize))) {
        return InvalidArgument("scales have ", groups, " groups for rows of ", depth,
                               " weights; a group needs a multiple of ", kChunkTerms, " up to ",
                               PackedLayout::kMaxGroupSize, ", or the whole row");
    }
    const TensorFormat format = IntegerFormat(source == SOURCE_INT8 ? 8 : 4, scales.dtype, launch.HasInTensor(ZEROS));
    return SourceShape{
        {TENSOR_DTYPE_FLOAT, format, MatrixDims(launch, rows, depth), {}, GroupSizeFor(terms, kChunkTerms)},
        std::max<int64_t>(terms, 1)};
}

} // namespace

Result<SourceShape> ShapeOfSource(const LaunchParam &launch)
{
    const Source source = launch.GetParam<OpParam::ImportWeight>().source;
    const TensorDesc &codes = launch.GetInDesc(CODES);
    if (codes.Rank() != 2 && codes.Rank() != 3) {
        return InvalidArgument("codes have dims ", codes.dims, ", need rank 2, or 3 with experts");
    }
    const int64_t first = codes.dims[codes.Rank() - 2];
    const int64_t second = codes.dims.back();
    // A validated tensor has at most 2^60 bytes, so these products fit.
    const auto unpacked = [&](int64_t words) {
        return words * (codes.dtype == TENSOR_DTYPE_INT32 ? kCodesPerWord : 1);
    };
    switch (source) {
    case SOURCE_UNDEFINED: return InvalidArgument("source is ", source, ", needs one such as SOURCE_Q4_K");
    case SOURCE_INT8: return OfIntegers(launch, source, first, second);
    case SOURCE_INT4: return OfIntegers(launch, source, first, 2 * second);
    case SOURCE_FP8: return OfFloat8(launch, first, second);
    case SOURCE_GPTQ:
    case SOURCE_GPTQ_V2: return OfIntegers(launch, source, second, unpacked(first));
    case SOURCE_AWQ: return OfIntegers(launch, source, unpacked(second), first);
    default: return OfGguf(launch, source, first, second);
    }
}

} // namespace AsdOps::ImportWeightOp
