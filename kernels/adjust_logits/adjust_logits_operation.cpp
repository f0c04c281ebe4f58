#include "asdops/params/adjust_logits.h"
#include "kernels/adjust_logits/adjust/tiling/adjust_tiling.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"

namespace AsdOps::AdjustLogitsOp {
using namespace Mki;
namespace {

Status ExpectIdRows(const LaunchParam &launch, size_t input, std::string_view name, int64_t rows)
{
    if (!launch.HasInTensor(input)) {
        return {};
    }
    const Dims &dims = launch.GetInDesc(input).dims;
    if (dims.size() != 2 || dims[0] != rows) {
        return InvalidArgument(name, " has dims ", dims, ", needs two, of which the first is ", rows);
    }
    if (dims[1] > kMaxIdsOfRow) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "a row of ", name, " has ", dims[1], " ids, past the limit of ",
                    kMaxIdsOfRow);
    }
    return ExpectDtype(launch, input, name, kIndexDtypes);
}

Status CheckPenalties(const LaunchParam &launch, int64_t rows)
{
    const auto expect = [&](size_t input, std::string_view name, DtypeSet dtypes) {
        return launch.HasInTensor(input) && !launch.HasInTensor(TOKENS)
                   ? InvalidArgument(name, " is given without tokens, and would do nothing")
                   : ExpectTensor(launch, input, name, dtypes, {rows}, "one for each row");
    };
    MKI_RETURN_IF_ERROR(ExpectIdRows(launch, TOKENS, "tokens", rows));
    MKI_RETURN_IF_ERROR(expect(LENGTHS, "lengths", kIndexDtypes));
    MKI_RETURN_IF_ERROR(expect(PROMPT_LENGTHS, "promptLengths", kIndexDtypes));
    MKI_RETURN_IF_ERROR(expect(REPETITION, "repetition", TENSOR_DTYPE_FLOAT));
    MKI_RETURN_IF_ERROR(expect(FREQUENCY, "frequency", TENSOR_DTYPE_FLOAT));
    return expect(PRESENCE, "presence", TENSOR_DTYPE_FLOAT);
}

Status CheckBiases(const LaunchParam &launch, int64_t rows)
{
    if (launch.HasInTensor(BIAS_IDS) != launch.HasInTensor(BIAS_VALUES)) {
        return InvalidArgument("only one of biasIds and biasValues is given, needs both or neither");
    }
    MKI_RETURN_IF_ERROR(ExpectIdRows(launch, BIAS_IDS, "biasIds", rows));
    return launch.HasInTensor(BIAS_IDS) ? ExpectTensor(launch, BIAS_VALUES, "biasValues", TENSOR_DTYPE_FLOAT,
                                                       launch.GetInDesc(BIAS_IDS).dims, "one for each of biasIds")
                                        : Status();
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &logits = launch.GetInDesc(LOGITS);
    if (logits.Rank() != 2 || logits.dims[1] == 0) {
        return InvalidArgument("logits have dims ", logits.dims, ", need [B, V] with V above 0");
    }
    MKI_RETURN_IF_ERROR(CheckPenalties(launch, logits.dims[0]));
    MKI_RETURN_IF_ERROR(CheckBiases(launch, logits.dims[0]));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, BITMASK, "bitmask", TENSOR_DTYPE_INT32,
                                     {logits.dims[0], (logits.dims[1] - 1) / kWordBits + 1}, "a bit for each logit"));
    shapes.push_back({logits.dtype, logits.dims});
    return {};
}

template <Copy::CopyKernel CopyLogits, KernelFunction Adjust> Status CopyAndAdjust(const KernelArgs &args)
{
    MKI_RETURN_IF_ERROR(Copy::CopyUnlessInPlace(args, CopyLogits, 0, LOGITS));
    return Adjust(args);
}

constexpr KernelFamily kAdjust = Family<AdjustTilingData>(
    "adjust", nullptr, AdjustTiling, {kOwnPromises, Promise::STRIDED, Promise::IN_PLACE, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec AdjustLogitsOperation()
{
    return {.name = "AdjustLogitsOperation",
            .param = &kParamTypeOf<OpParam::AdjustLogits>,
            .inputs = {{"logits"},
                       {.name = "tokens", .isOptional = true, .isIndex = true},
                       {.name = "lengths", .isOptional = true, .isIndex = true},
                       {.name = "promptLengths", .isOptional = true, .isIndex = true},
                       {"repetition", true},
                       {"frequency", true},
                       {"presence", true},
                       {.name = "biasIds", .isOptional = true, .isIndex = true},
                       {"biasValues", true},
                       {.name = "bitmask", .isOptional = true, .isIndex = true}},
            .inferShape = InferShape,
            .inPlace = {{0, LOGITS}},
            .kernels = {{"AdjustLogitsKernel",
                         &kAdjust,
                         {.inputs = {kFloatDtypes}},
                         CopyAndAdjust<Copy::CopyViewOnCpu, AdjustOnCpu>,
                         MKI_CUDA_KERNEL((CopyAndAdjust<Copy::CopyViewOnCuda, AdjustOnCuda>))}},
            .updatesInPlace = true};
}

} // namespace AsdOps::AdjustLogitsOp
