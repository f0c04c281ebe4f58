#include "test_utils/conformance/promise_checks.h"

#include "test_utils/compare.h"
#include "test_utils/harness/call_layout.h"

namespace Mki::Test {
namespace {

// A promise must hold across kernels, so the pin is dropped if the call selects that kernel anyway. A rerun that then
// selects another kernel must give the same bits too.
Result<LaunchParam> CallToRepeat(const LoadedCase &loaded)
{
    MKI_ASSIGN_OR_RETURN(LaunchParam call, LayOutCall(*loaded.operation, loaded.call, loaded.layout));
    call.SetPin("");
    const std::unique_ptr<Kernel> unpinned = loaded.operation->GetBestKernel(call);
    if (unpinned == nullptr || !EqualsIgnoringCase(unpinned->GetName(), loaded.call.GetPin())) {
        call.SetPin(loaded.call.GetPin());
    }
    return call;
}

Status ExpectSameBits(const LoadedCase &loaded, const LaunchParam &call, std::span<const Tensor> expected)
{
    const GuardedResult run = RunGuarded(*loaded.operation, call, loaded.layout);
    if (run.status.Code() == ErrorCode::UNSUPPORTED) { // a refusal breaks no promise about bits
        return {};
    }
    if (!run.status.Ok()) {
        return Fail(ErrorCode::CHECK_FAILED, "the call gave ", run.status.ToString());
    }
    for (size_t i = 0; i < expected.size(); ++i) {
        MKI_RETURN_IF_ERROR(CompareTensors(run.outputs.at(i), expected[i], {.signedZeros = true})
                                .At(StrCat("output ", i, " of ", run.kernel)));
    }
    return {};
}

Status CheckRepeatable(const LoadedCase &loaded, std::span<const HostTensor> outputs)
{
    MKI_ASSIGN_OR_RETURN(LaunchParam call, CallToRepeat(loaded));
    const std::vector<Tensor> expected(outputs.begin(), outputs.end());
    const Target first = call.GetTarget();
    for (Target target = first; const int32_t workers : {1, 2, 3}) {
        // One multiprocessor already makes every block of a GPU kernel loop.
        if (first.IsCpu() ? workers != first.workers : workers == 1) {
            target.workers = workers;
            call.SetTarget(target);
            MKI_RETURN_IF_ERROR(ExpectSameBits(loaded, call, expected)
                                    .At(StrCat("repeatable is broken: with ", workers, " in place of ", first.workers,
                                               first.IsCpu() ? " threads" : " multiprocessors")));
        }
    }
    return {};
}

// It keeps the kernel, since a tuning record could choose another for the call without a tile.
Status CheckUntiled(const LoadedCase &loaded, std::span<const HostTensor> outputs)
{
    MKI_ASSIGN_OR_RETURN(LaunchParam call, LayOutCall(*loaded.operation, loaded.call, loaded.layout));
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, loaded.operation->Plan(call));
    if (kernel->GetKernelInfo().GetTile().empty()) {
        return {};
    }
    call.SetPin(kernel->GetName());
    call.SetTile({});
    const std::vector<Tensor> expected(outputs.begin(), outputs.end());
    return ExpectSameBits(loaded, call, expected).At("the tile changed the result: without it");
}

struct Rows {
    int64_t first = 0;
    int64_t count = 0;
};

Status CheckRowsAlone(const BatchAxes &axes, const LoadedCase &loaded, std::span<const HostTensor> outputs, Rows rows)
{
    MKI_ASSIGN_OR_RETURN(LaunchParam call, CallToRepeat(loaded));
    std::vector<HostTensor> packed;
    for (size_t i = 0; i < axes.inputs.size(); ++i) {
        Tensor &input = call.GetInTensor(i);
        if (const std::optional<size_t> axis = axes.inputs[i]; axis && input.desc.dims[*axis] != 1) {
            const bool wasRowMajor = input.desc.strides.empty();
            input = input.Narrow(*axis, rows.first, rows.count);
            if (wasRowMajor) {
                MKI_ASSIGN_OR_RETURN(packed.emplace_back(), RowMajor(input));
                input = packed.back();
            }
        }
    }
    std::vector<Tensor> expected;
    for (const Tensor &output : outputs) {
        expected.push_back(output.Narrow(axes.output, rows.first, rows.count));
    }
    return ExpectSameBits(loaded, call, expected)
        .At(StrCat("batchInvariant is broken: with rows ", rows.first, "..", rows.first + rows.count - 1, " alone"));
}

Status CheckBatchInvariant(const BatchAxes &axes, const LoadedCase &loaded, std::span<const HostTensor> outputs)
{
    MKI_ASSIGN_OR_RETURN(const int64_t size, axes.SizeIn(loaded.call));
    if (size > 1) {
        MKI_RETURN_IF_ERROR(CheckRowsAlone(axes, loaded, outputs, {size - 1, 1}));
    }
    return size > 2 ? CheckRowsAlone(axes, loaded, outputs, {1, (size + 1) / 2}) : Status();
}

} // namespace

Status CheckRequiredPromises(const Case &described, const LoadedCase &loaded, std::span<const HostTensor> outputs)
{
    if (!described.tile.empty()) {
        MKI_RETURN_IF_ERROR(CheckUntiled(loaded, outputs));
    }
    if (described.require.Include(Promise::REPEATABLE)) {
        MKI_RETURN_IF_ERROR(CheckRepeatable(loaded, outputs));
    }
    if (described.require.Include(Promise::BATCH_INVARIANT) && !described.batchAxes.inputs.empty()) {
        return CheckBatchInvariant(described.batchAxes, loaded, outputs);
    }
    return {};
}

} // namespace Mki::Test
