#include "asdops/params/sample.h"
#include "kernels/common/order.h"
#include "kernels/common/shapes.h"
#include "kernels/sample/sample/sample_kernels.h"
#include "mki/operation.h"

namespace AsdOps::SampleOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const Dims &logits = launch.GetInDesc(LOGITS).dims;
    if (logits.size() != 2 || logits[1] == 0) {
        return InvalidArgument("logits have dims ", logits, ", need [B, V] with V above 0");
    }
    if (logits[1] > kMaxRankedLength) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "a row has ", logits[1], " logits, past the limit of ",
                    kMaxRankedLength);
    }
    const Dims rows = {logits[0]};
    const auto expectSetting = [&](size_t input, std::string_view name, DtypeSet dtypes) {
        return ExpectTensor(launch, input, name, dtypes, rows, "one for each row");
    };
    MKI_RETURN_IF_ERROR(expectSetting(TEMPERATURE, "temperature", TENSOR_DTYPE_FLOAT));
    MKI_RETURN_IF_ERROR(expectSetting(TOP_K, "topK", kIndexDtypes));
    MKI_RETURN_IF_ERROR(expectSetting(TOP_P, "topP", TENSOR_DTYPE_FLOAT));
    MKI_RETURN_IF_ERROR(expectSetting(MIN_P, "minP", TENSOR_DTYPE_FLOAT));
    MKI_RETURN_IF_ERROR(ExpectRng(launch, RNG, logits[0]));
    shapes.push_back({TENSOR_DTYPE_INT64, rows});
    return {};
}

constexpr KernelFamily kSample = Family<SampleTilingData>("sample", CheckRowStreams<RNG>, SampleTiling,
                                                          {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec SampleOperation()
{
    return {.name = "SampleOperation",
            .param = &kParamTypeOf<OpParam::Sample>,
            .inputs = {{"logits"},
                       {"temperature", true},
                       {.name = "topK", .isOptional = true, .isIndex = true},
                       {"topP", true},
                       {"minP", true},
                       {"rng", true}},
            .inferShape = InferShape,
            .kernels = {
                {"SampleKernel", &kSample, {.inputs = {kFloatDtypes}}, SampleOnCpu, MKI_CUDA_KERNEL(SampleOnCuda)}}};
}

} // namespace AsdOps::SampleOp
