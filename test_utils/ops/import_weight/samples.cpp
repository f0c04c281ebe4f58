#include "asdops/params/import_weight.h"
#include "test_utils/ops/shared/weight_samples.h"

namespace Mki::Test::ImportWeightOp {
using namespace WeightSamples;
namespace {

using AsdOps::CeilDiv;
using AsdOps::OpParam::ImportWeight;

// Draws the inputs for about [N, K], with or without experts.
class InputDrawer {
public:
    explicit InputDrawer(SampleSource &source)
        : source_(source), dims_(source.Shape(source.Rank(2, 3), 4)), rows_(dims_.end()[-2]), depth_(dims_.back())
    {
    }

    std::vector<SampleInput> Draw(ImportWeight::Source kind)
    {
        if (kind == ImportWeight::SOURCE_FP8) {
            return OfFloat8();
        }
        if (kind == ImportWeight::SOURCE_MXFP4 && source_.OneIn(2)) {
            return {Bytes(16 * CeilDiv(depth_, 32)), Bytes(CeilDiv(depth_, 32))};
        }
        if (const Result<TensorFormat> format =
                FindFormat(Mki::ToString(kind).substr(sizeof("SOURCE")),
                           FormatsWhere([](const FormatInfo &info) { return info.IsGguf(); }));
            format.Ok()) {
            const GgufBlock block = InfoOf(*format).gguf;
            return {Bytes(CeilDiv(depth_, block.weights) * block.bytes)};
        }
        const int64_t groupSize = DrawGroupSize(source_);
        const int64_t groups = source_.OneIn(3) ? 1 : CeilDiv(depth_, groupSize);
        depth_ = groups == 1 ? depth_ : groups * groupSize;
        return kind == ImportWeight::SOURCE_INT8 || kind == ImportWeight::SOURCE_INT4
                   ? OfIntegers(kind == ImportWeight::SOURCE_INT8, groups)
                   : OfWords(kind == ImportWeight::SOURCE_AWQ, groups);
    }

private:
    Dims Matrix(int64_t first, int64_t second) const
    {
        return dims_.size() == 3 ? Dims{dims_[0], first, second} : Dims{first, second};
    }
    SampleInput Bytes(int64_t columns) const
    {
        return ValuesBetween(TENSOR_DTYPE_UINT8, Matrix(rows_, columns), 0, UINT8_MAX);
    }
    SampleInput Words(int64_t first, int64_t second) const
    {
        return ValuesBetween(TENSOR_DTYPE_INT32, Matrix(first, second), INT32_MIN, INT32_MAX);
    }
    SampleInput Scales(const Dims &dims)
    {
        return ExtremeValues(source_.OneOf({TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16}), dims);
    }

    std::vector<SampleInput> OfFloat8()
    {
        const SampleInput codes =
            source_.OneIn(2) ? Bytes(depth_) : ValuesBetween(TENSOR_DTYPE_FLOAT8_E4M3, dims_, -448, 448);
        return {codes, Scales(source_.OneOf(
                           {Matrix(1, 1), Matrix(rows_, 1), Matrix(CeilDiv(rows_, 128), CeilDiv(depth_, 128))}))};
    }

    std::vector<SampleInput> OfIntegers(bool hasBytes, int64_t groups)
    {
        const int low = hasBytes ? INT8_MIN : 0;
        const int high = hasBytes ? INT8_MAX : 15;
        std::vector<SampleInput> inputs = {hasBytes ? ValuesBetween(TENSOR_DTYPE_INT8, Matrix(rows_, depth_), low, high)
                                                    : Bytes(CeilDiv(depth_, 2)),
                                           Scales(Matrix(rows_, groups))};
        if (source_.OneIn(2)) {
            const TensorDType dtype =
                source_.OneOf({TENSOR_DTYPE_INT8, TENSOR_DTYPE_INT16, TENSOR_DTYPE_INT32, TENSOR_DTYPE_INT64});
            inputs.push_back(ValuesBetween(dtype, Matrix(rows_, groups), low, high));
            if (!hasBytes || dtype != TENSOR_DTYPE_INT8) {
                inputs.back().specials = {low - 1, high + 1};
            }
        }
        return inputs;
    }

    std::vector<SampleInput> OfWords(bool isAwq, int64_t groups)
    {
        const int64_t ofRows = CeilDiv(rows_, 8);
        return {isAwq ? Words(depth_, ofRows) : Words(CeilDiv(depth_, 8), rows_),
                Scales(Matrix(groups, isAwq ? 8 * ofRows : rows_)), Words(groups, ofRows)};
    }

    SampleSource &source_;
    Dims dims_;
    int64_t rows_;
    int64_t depth_;
};

Sample DrawSample(SampleSource &source)
{
    const auto kind = source.Variant<ImportWeight::Source>();
    return {
        .param = ImportWeight{kind}, .inputs = InputDrawer(source).Draw(kind), .dataError = ErrorCode::OUT_OF_RANGE};
}

} // namespace

MKI_EXPORT_SAMPLES(ImportWeightOperation, DrawSample)

} // namespace Mki::Test::ImportWeightOp
