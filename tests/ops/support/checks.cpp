#include "tests/ops/support/checks.h"

#include <algorithm>
#include <cstdlib>

#include "asdops/registry.h"
#include "op_desc/param_json.h"
#include "test_utils/reference.h"

namespace Mki::Test {
namespace {

std::string Describe(const Call &call)
{
    std::string text = StrCat(call.GetOperation().GetName(), " ", ToJson(call.param));
    for (const HostTensor &input : call.inputs) {
        text += StrCat("\n  input ", input.desc, ", ", reinterpret_cast<uintptr_t>(input.data) % Buffer::kAlignment,
                       " bytes past alignment");
    }
    for (const Dims &strides : call.layout.strides) {
        text += StrCat("\n  output strides ", strides);
    }
    for (const auto &[output, input] : call.layout.inPlace) {
        text += StrCat("\n  output ", output, " in place on input ", input);
    }
    return StrCat(text, "\n  output offset ", call.layout.offset, ", ", call.target.workers, " workers, ",
                  call.target.cacheBytes, " bytes of cache");
}

AssertionResult Failure(const Call &call, std::string_view what)
{
    return testing::AssertionFailure() << what << "\n  " << Describe(call);
}

LaunchParam WithOutputs(const Call &call, const std::vector<HostTensor> &outputs)
{
    LaunchParam launch = call.ToLaunch();
    launch.GetOutTensors().assign(outputs.begin(), outputs.end());
    return launch;
}

// The run of the best kernel, then those of the others that accept the call.
std::vector<GuardedResult> RunEveryKernel(const Call &call)
{
    const Operation &operation = call.GetOperation();
    const OperationSpec &spec = operation.GetSpec();
    LaunchParam launch = call.ToLaunch();
    std::vector<GuardedResult> runs = {RunGuarded(operation, launch, call.layout)};
    if (runs[0].outputs.empty()) {
        return runs;
    }
    const LaunchParam whole = WithOutputs(call, runs[0].outputs);
    const int64_t variant = spec.variantOf != nullptr ? spec.variantOf(call.param) : Signature::kAnyVariant;
    for (const KernelRow &row : spec.kernels) {
        const bool mayAccept = row.signature.variant == variant || row.signature.variant == Signature::kAnyVariant;
        if (!mayAccept || !Kernel(operation, row).CanSupport(whole)) {
            continue;
        }
        if (row.name != runs[0].kernel) {
            launch.SetPin(row.name);
            runs.push_back(RunGuarded(operation, launch, call.layout));
        }
    }
    return runs;
}

AssertionResult Judge(const Call &call, const std::vector<GuardedResult> &runs, ErrorCode code = ErrorCode::OK,
                      std::string_view text = "")
{
    for (const GuardedResult &run : runs) {
        if (run.outputs.empty()) {
            return Failure(call, StrCat("it did not run: ", run.status.ToString()));
        }
        if (const AssertionResult ended = IsError(run.status, code, text); !ended) {
            return Failure(call, StrCat(run.kernel, ": ", ended.message()));
        }
        const Status verdict = CheckAgainstGolden(ContextOfRun(call.GetOperation(), call.ToLaunch(), run));
        if (!verdict.Ok()) {
            return Failure(call, verdict.At(run.kernel).Message());
        }
    }
    return testing::AssertionSuccess();
}

bool HaveSameBits(const Tensor &a, const Tensor &b)
{
    return std::ranges::equal(StorageOf<uint8_t>(*RowMajor(a)), StorageOf<uint8_t>(*RowMajor(b)));
}

std::string TilingText(const Call &call, const GuardedResult &run)
{
    return ToString(ToJson(call.GetOperation().Explain(WithOutputs(call, run.outputs)).tiling));
}

} // namespace

const Result<Target> &TestedTarget()
{
    static const char *const kName = std::getenv("MKI_TEST_DEVICE");
    static const Result<Target> kTarget = Target::Named(kName != nullptr && *kName != '\0' ? kName : "cpu");
    return kTarget;
}

Target TinyCacheTarget()
{
    Target target = *TestedTarget();
    target.workers = 3;
    target.cacheBytes = 1024;
    target.localBytes = target.IsCpu() ? 1024 : target.localBytes;
    return target;
}

const Operation &Call::GetOperation() const { return **FindOperation(param.Type()->name); }

LaunchParam Call::ToLaunch() const
{
    LaunchParam launch;
    launch.SetParam(param);
    launch.SetTarget(target);
    launch.GetInTensors().assign(inputs.begin(), inputs.end());
    return launch;
}

Call Call::With(size_t input, const HostTensor &tensor) const
{
    Call call = *this;
    call.inputs.resize(std::max(inputs.size(), input + 1));
    call.inputs[input] = tensor;
    return call;
}

Call Call::Scattered() const
{
    Call scattered = {param, {}, {.offset = RandomInteger(0, 9)}, target};
    for (const HostTensor &input : inputs) {
        const Dims strides = RandomStrides(input.desc.dims);
        scattered.inputs.push_back(input.desc.IsPresent() ? Relaid(input, strides, RandomInteger(0, 9)) : input);
    }
    LaunchParam launch = ToLaunch();
    EXPECT_EQ(GetOperation().InferShape(launch).Message(), "");
    for (const Tensor &output : launch.GetOutTensors()) {
        scattered.layout.strides.push_back(RandomStrides(output.desc.dims));
    }
    return scattered;
}

AssertionResult Passes(const Call &call) { return Judge(call, RunEveryKernel(call)); }

AssertionResult Gives(const Call &call, const std::vector<double> &expected)
{
    const std::vector<double> actual = OutputOf(call);
    return actual == expected ? testing::AssertionSuccess()
                              : Failure(call, StrCat("it gave ", testing::PrintToString(actual)));
}

std::vector<double> OutputOf(const Call &call)
{
    const std::vector<GuardedResult> runs = RunEveryKernel(call);
    EXPECT_TRUE(Judge(call, runs));
    return runs[0].outputs.empty() ? std::vector<double>() : ValuesOf(runs[0].outputs[0]);
}

GuardedResult RunOnce(const Call &call, Promises required)
{
    LaunchParam launch = call.ToLaunch();
    launch.SetRequired(required);
    GuardedResult result = RunGuarded(call.GetOperation(), launch);
    EXPECT_TRUE(result.status.Ok()) << result.status.ToString();
    return result;
}

AssertionResult PassesAlikeWithAnyWorkers(const Call &call)
{
    Call shared = call;
    shared.target.workers = 1;
    const std::vector<GuardedResult> alone = RunEveryKernel(shared);
    if (AssertionResult verdict = Judge(shared, alone); !verdict) {
        return verdict;
    }
    const std::string tilingAlone = TilingText(shared, alone[0]);
    for (const int32_t workers : {2, 3}) {
        shared.target.workers = workers;
        const auto isAlike = [](const GuardedResult &a, const GuardedResult &b) {
            return a.status.Ok() && std::ranges::equal(a.outputs, b.outputs, &HaveSameBits);
        };
        if (const std::vector<GuardedResult> runs = RunEveryKernel(shared); !std::ranges::equal(runs, alone, isAlike)) {
            return Failure(shared, StrCat("it differs from one worker's run. ", Judge(shared, runs).message()));
        }
    }
    if (call.target.IsCpu() && TilingText(shared, alone[0]) == tilingAlone) {
        return Failure(shared, "the call is too small to be shared out");
    }
    return testing::AssertionSuccess();
}

AssertionResult FindsBadData(const Call &call, ErrorCode code, std::string_view text)
{
    return Judge(call, RunEveryKernel(call), code, text);
}

AssertionResult IsRefused(const Call &call, ErrorCode code, std::string_view text)
{
    const GuardedResult run = RunGuarded(call.GetOperation(), call.ToLaunch(), call.layout);
    if (!run.outputs.empty()) {
        return Failure(call, StrCat(run.kernel, " ran it"));
    }
    const AssertionResult refused = IsError(run.status, code, text);
    return refused ? refused : Failure(call, refused.message());
}

AssertionResult IsError(const Status &status, ErrorCode code, std::string_view text)
{
    if (status.Code() == code && status.Message().find(text) != std::string::npos) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << status.ToString() << "; expected " << ToString(code)
                                       << (text.empty() ? "" : StrCat(" with \"", text, "\""));
}

} // namespace Mki::Test
