#include "tests/ops/support/common_rules.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>

#include "asdops/context.h"
#include "test_utils/reference.h"

namespace Mki::Test {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::INVALID_ARGUMENT;

struct Foreign {
    int64_t number = 0;
};
MKI_FIELDS(Foreign, number);

// What a call by name says once `spoil` has changed it.
Status RunSpoiled(const Call &call, const std::function<void(LaunchParam &)> &spoil)
{
    MKI_ASSIGN_OR_RETURN(const ResidentCall resident, ResidentCall::Prepare(call.GetOperation(), call.ToLaunch()));
    LaunchParam launch = resident.GetLaunch();
    Context context({.target = call.target});
    EXPECT_EQ(context.Run(call.GetOperation().GetName(), launch).Message(), "");
    spoil(launch);
    const Status status = context.Run(call.GetOperation().GetName(), launch);
    EXPECT_EQ(context.Synchronize().Message(), "");
    return status;
}

// Spoils each input and the first output in turn. The refusal must say which it was, and `cause`.
void ExpectRefusalOfEachTensor(const Call &call, std::string_view cause, const std::function<void(Tensor &)> &spoil)
{
    for (size_t i = 0; i <= call.inputs.size(); ++i) {
        const bool isInput = i < call.inputs.size();
        const Status status = RunSpoiled(
            call, [&](LaunchParam &launch) { spoil(isInput ? launch.GetInTensor(i) : launch.GetOutTensor(0)); });
        EXPECT_TRUE(IsError(status, kInvalid, isInput ? StrCat("input ", i) : "output 0"));
        EXPECT_TRUE(IsError(status, kInvalid, cause));
    }
}

// Moves the tensor to address space in which its rows lie more than 2^31 elements apart, touching only their pages.
std::shared_ptr<void> SpreadOut(Tensor &tensor)
{
    const Tensor compact = tensor;
    if (tensor.desc.Rank() > 0 && !tensor.desc.IsPacked()) {
        tensor.desc.strides = compact.desc.Strides();
        tensor.desc.strides[0] = (int64_t{1} << 31) + 64;
    }
    const size_t bytes = tensor.dataSize = tensor.desc.ByteSize();
    tensor.data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (tensor.data == MAP_FAILED) {
        return nullptr;
    }
    if (compact.data != nullptr && compact.desc.IsPacked()) {
        std::memcpy(tensor.data, compact.data, bytes);
    } else if (compact.data != nullptr) {
        CopyElements(tensor, compact);
    }
    return {tensor.data, [bytes](void *data) { munmap(data, bytes); }};
}

TEST_P(CommonRules, ReachesOffsetsPast31Bits)
{
    if (!call_.target.IsCpu() && std::getenv("MKI_HOST_RUNNER") == nullptr) {
        GTEST_SKIP() << "Only host memory can be this sparse";
    }
    const Operation &operation = call_.GetOperation();
    LaunchParam launch = call_.ToLaunch();
    ASSERT_EQ(operation.InferShape(launch).Message(), "");
    std::vector<std::shared_ptr<void>> mappings;
    for (const std::span<Tensor> tensors : {std::span<Tensor>(launch.GetInTensors()), {launch.GetOutTensors()}}) {
        for (Tensor &tensor : tensors) {
            if (mappings.emplace_back(SpreadOut(tensor)) == nullptr) {
                GTEST_SKIP() << "This machine does not lend that much address space";
            }
        }
    }
    Context context({.target = call_.target});
    ASSERT_EQ(context.Run(operation.GetName(), launch).Message(), "");
    ASSERT_EQ(context.Synchronize().Message(), "");
    GoldenContext result = GoldenContext::Of(operation, launch);
    result.hostInTensors.assign(call_.inputs.begin(), call_.inputs.end());
    EXPECT_EQ(CheckAgainstGolden(result).Message(), "");
}

TEST_P(CommonRules, PlansWithNoMemoryAndFillsItsTilingBuffer)
{
    const Operation &operation = call_.GetOperation();
    LaunchParam launch = call_.ToLaunch();
    for (Tensor &input : launch.GetInTensors()) {
        input = {input.desc};
    }
    launch.AddOutTensor({Desc(kI8, {9, 9})}); // InferShape corrects it
    ASSERT_EQ(operation.InferShape(launch).Message(), "");
    const std::unique_ptr<Kernel> best = operation.GetBestKernel(launch);
    ASSERT_NE(best, nullptr);
    const std::unique_ptr<Kernel> named = operation.GetKernelByName(best->GetName());
    ASSERT_NE(named, nullptr);
    EXPECT_TRUE(named->CanSupport(launch));
    ASSERT_EQ(named->Init(launch).Message(), "");
    EXPECT_GT(named->GetTilingSize(launch), 0U);
    EXPECT_EQ(named->GetTilingSize(launch), named->GetKernelInfo().GetTilingSize());
}

TEST_P(CommonRules, RefusesUnknownNames)
{
    const std::string name(call_.GetOperation().GetName());
    Context context({.target = call_.target});
    EXPECT_TRUE(IsError(context.Run(name + "s", call_.ToLaunch()), ErrorCode::NOT_FOUND, name + "\"?"));
    EXPECT_TRUE(IsError(RunSpoiled(call_, [](LaunchParam &launch) { launch.SetPin("NoSuchKernel"); }),
                        ErrorCode::NOT_FOUND, "NoSuchKernel"));
}

TEST_P(CommonRules, RefusesAWrongParameterType)
{
    const std::string_view needed = call_.param.Type()->name;
    EXPECT_TRUE(IsError(RunSpoiled(call_, [](LaunchParam &launch) { launch.SetParam(Foreign()); }), kInvalid, needed));
    EXPECT_TRUE(IsError(RunSpoiled(call_, [](LaunchParam &launch) { launch.SetParam({}); }), kInvalid, "not set"));
}

TEST_P(CommonRules, RefusesAWrongNumberOfTensors)
{
    const auto addInput = [this](LaunchParam &launch) {
        launch.GetInTensors().resize(call_.GetOperation().GetSpec().inputs.size());
        launch.AddInTensor(Tensor(launch.GetInTensor(0)));
    };
    const auto addOutput = [](LaunchParam &launch) { launch.AddOutTensor(Tensor(launch.GetOutTensor(0))); };
    const auto dropInputs = [](LaunchParam &launch) { launch.GetInTensors().clear(); };
    const auto dropOutputs = [](LaunchParam &launch) { launch.GetOutTensors().clear(); };
    const OperationSpec &spec = call_.GetOperation().GetSpec();
    if (!spec.repeatsLastInput) {
        EXPECT_TRUE(IsError(RunSpoiled(call_, addInput), kInvalid, "input"));
    }
    if (!spec.inputs[0].isOptional) {
        EXPECT_TRUE(IsError(RunSpoiled(call_, dropInputs), kInvalid, "missing"));
    }
    EXPECT_TRUE(IsError(RunSpoiled(call_, addOutput), kInvalid, "outputs"));
    EXPECT_TRUE(IsError(RunSpoiled(call_, dropOutputs), kInvalid, "outputs"));
}

TEST_P(CommonRules, RefusesAnOutputOfAnotherShapeOrDtype)
{
    const auto shorten = [](LaunchParam &launch) { --launch.GetOutTensor(0).desc.dims[0]; };
    const auto narrow = [](LaunchParam &launch) { launch.GetOutTensor(0).desc.dtype = kU8; };
    EXPECT_TRUE(IsError(RunSpoiled(call_, shorten), kInvalid, "output 0"));
    EXPECT_TRUE(IsError(RunSpoiled(call_, narrow), kInvalid, "uint8"));
}

TEST_P(CommonRules, RefusesANullOrShortBuffer)
{
    ExpectRefusalOfEachTensor(call_, "null", [](Tensor &tensor) { tensor.data = nullptr; });
    ExpectRefusalOfEachTensor(call_, "dataSize", [](Tensor &tensor) { --tensor.dataSize; });
}

TEST_P(CommonRules, RefusesAnAddressInsideAnElement)
{
    for (size_t i = 0; i < call_.inputs.size(); ++i) {
        const auto shift = [i](LaunchParam &launch) {
            launch.GetInTensor(i).data = static_cast<std::byte *>(launch.GetInTensor(i).data) + 1;
        };
        if (ElementSize(call_.inputs[i].desc.dtype) > 1) {
            EXPECT_TRUE(
                IsError(RunSpoiled(call_, shift), kInvalid,
                        StrCat("input ", i,
                               call_.inputs[i].desc.IsPacked() ? " is packed, and not aligned" : " is not aligned")));
        }
    }
}

TEST_P(CommonRules, RefusesABadDescriptor)
{
    constexpr int64_t kHuge = int64_t{1} << 40;
    const auto withDims = [](const Dims &dims) { return [dims](Tensor &tensor) { tensor.desc.dims = dims; }; };
    ExpectRefusalOfEachTensor(call_, "-2", withDims({-2}));
    ExpectRefusalOfEachTensor(call_, ToString(kHuge), withDims({kHuge, kHuge}));
    ExpectRefusalOfEachTensor(call_, "", withDims(Dims(kMaxRank + 1, 1)));
    ExpectRefusalOfEachTensor(call_, "strides", [](Tensor &tensor) { tensor.desc.strides = Dims(kMaxRank, 1); });
    ExpectRefusalOfEachTensor(call_, "negative",
                              [](Tensor &tensor) { tensor.desc.strides = Dims(tensor.desc.Rank(), -1); });
}

TEST_P(CommonRules, RefusesAnOutputThatOverlapsItselfOrAnInput)
{
    const auto repeatRows = [](LaunchParam &launch) {
        TensorDesc &desc = launch.GetOutTensor(0).desc;
        desc.strides = desc.Strides();
        desc.strides[0] = 0;
    };
    const bool isPacked = call_.param.Type()->name == "PackWeight" || call_.param.Type()->name == "ImportWeight";
    EXPECT_TRUE(IsError(RunSpoiled(call_, repeatRows), kInvalid, isPacked ? "no strides" : "overlaps itself"));
    for (size_t i = 0; i < call_.inputs.size(); ++i) {
        Buffer both; // or an input longer than the output would also overlap whatever lies next to that
        const auto startInsideOutput = [&](LaunchParam &launch) {
            Tensor &input = launch.GetInTensor(i);
            Tensor &output = launch.GetOutTensor(0);
            const size_t step = input.desc.IsPacked() ? 0 : sizeof(int64_t); // a packed weight must stay aligned
            both = *Buffer::Allocate(output.dataSize + step + input.dataSize, call_.target.device);
            output.data = both.Data();
            input.data = both.Data() + step;
        };
        EXPECT_TRUE(IsError(RunSpoiled(call_, startInsideOutput), kInvalid, StrCat("overlaps input ", i)));
    }
}

} // namespace
} // namespace Mki::Test
