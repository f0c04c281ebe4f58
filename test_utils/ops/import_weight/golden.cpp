#include <ATen/ops/ones_like.h>

#include "asdops/params/import_weight.h"
#include "test_utils/ops/shared/gguf_golden.h"
#include "test_utils/ops/shared/weight_golden.h"

namespace Mki::Test::ImportWeightOp {
using namespace GgufGoldens;
using namespace WeightGoldens;
namespace {

using AsdOps::OpParam::ImportWeight;

// Gives each weight of `codes` the value of its group, or of its block of 128 × 128.
at::Tensor ForEachWeight(at::Tensor values, const at::Tensor &codes, bool hasBlocks)
{
    for (const int64_t axis : {-2, -1}) {
        const int64_t extent = codes.size(axis);
        if (values.size(axis) != extent) {
            const int64_t repeats = hasBlocks && values.size(axis) != 1 ? 128 : extent / values.size(axis);
            values = values.repeat_interleave(repeats, axis).narrow(axis, 0, extent);
        }
    }
    return values;
}

// AWQ's fields are columns 0, 2, 4, 6, 1, 3, 5 and 7 of each eight.
at::Tensor SplitAwq(const at::Tensor &words)
{
    return SplitFields(words, 4).unflatten(-1, {words.size(-1), 2, 4}).mT().flatten(-3);
}

struct Integers {
    at::Tensor codes;
    at::Tensor scales;
    at::Tensor zeros;
};

Integers InRowsOfWeights(ImportWeight::Source source, const Integers &given)
{
    const auto &[codes, scales, zeros] = given;
    const auto zerosOr = [&](int64_t usual) {
        return given.zeros.defined() ? Widen(given.zeros) : at::ones_like(given.scales, at::kLong) * usual;
    };
    switch (source) {
    case ImportWeight::SOURCE_INT8: return {Widen(codes), scales, zerosOr(0)};
    case ImportWeight::SOURCE_INT4: return {SplitFields(codes, 4), scales, zerosOr(8)};
    case ImportWeight::SOURCE_AWQ: return {SplitAwq(codes).mT(), scales.mT(), SplitAwq(zeros).mT()};
    default:
        const at::Tensor unpacked =
            SplitFields(zeros, 4).narrow(-1, 0, scales.size(-1)) + (source == ImportWeight::SOURCE_GPTQ ? 1 : 0);
        return {SplitFields(codes.mT(), 4), scales.mT(), unpacked.mT()};
    }
}

Result<at::Tensor> Dequantise(const GoldenContext &context, ImportWeight::Source source)
{
    const at::Tensor given = Input(context, 0);
    const at::Tensor ofGroups = Input(context, 1);
    if (!ofGroups.defined()) {
        return DecodeGguf(given, context.hostOutTensors.at(0).desc.format);
    }
    if (source == ImportWeight::SOURCE_MXFP4) {
        return DecodeMxfp4(SplitFields(given, 4), ofGroups.repeat_interleave(32, -1));
    }
    if (source == ImportWeight::SOURCE_FP8) {
        return given.view(at::kFloat8_e4m3fn).to(at::kFloat) * ForEachWeight(ofGroups, given, true).to(at::kFloat);
    }
    const auto [codes, scales, zeros] = InRowsOfWeights(source, {given, ofGroups, Input(context, 2)});
    const at::Tensor isBad = source == ImportWeight::SOURCE_INT8
                                 ? (zeros < -128) | (zeros > 127)
                                 : (zeros < 0) | (zeros > (source == ImportWeight::SOURCE_GPTQ ? 16 : 15));
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(isBad), ErrorCode::OUT_OF_RANGE));
    return ForEachWeight(scales.to(at::kFloat).masked_fill(isBad, kNaN), codes, false) *
           (codes - ForEachWeight(zeros.masked_fill(isBad, 0), codes, false));
}

Status ImportWeightGolden(const GoldenContext &context)
{
    const Tensor &packed = context.hostOutTensors.at(0);
    if (packed.Numel() == 0) {
        return context.ExpectDataError(false, ErrorCode::OUT_OF_RANGE);
    }
    MKI_ASSIGN_OR_RETURN(const at::Tensor weights,
                         Dequantise(context, context.opDesc.specificParam.Get<ImportWeight>().source));
    return ExpectWeights(packed, weights).At("output 0");
}

} // namespace

MKI_EXPORT_REFERENCE(ImportWeightOperation, .golden = &ImportWeightGolden)

} // namespace Mki::Test::ImportWeightOp
