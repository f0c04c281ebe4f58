#include "tools/bench/rotation.h"
#include "test_utils/profile.h"

#include <algorithm>

namespace Mki::Tools {
namespace {

SVector<size_t> InputsFromMemory(const Operation &operation, const LaunchParam &launch)
{
    if (!launch.GetTarget().IsCpu()) { // a GPU's L2 would hold all the inputs of most benchmarks
        SVector<size_t> all;
        for (size_t i = 0; i < launch.GetInTensorCount(); ++i) {
            if (launch.HasInTensor(i) &&
                std::ranges::count(launch.GetOutTensors(), launch.GetInTensor(i).data, &Tensor::data) == 0) {
                all.push_back(i);
            }
        }
        return all;
    }
    SVector<size_t> cold;
    const std::vector<InputSpec> &inputs = operation.GetSpec().inputs;
    for (const std::string_view name : Test::FindProfile(operation.GetName()).coldInputs) {
        if (const size_t i = std::ranges::find(inputs, name, &InputSpec::name) - inputs.begin();
            launch.HasInTensor(i)) {
            cold.push_back(i);
        }
    }
    return cold;
}

int64_t CountCalls(const LaunchParam &call, const SVector<size_t> &rotated, int64_t bytesRead)
{
    constexpr int64_t kMaxCalls = 256;
    constexpr int64_t kMaxBytes = int64_t{1} << 30;
    int64_t bytes = 0;
    for (const size_t input : rotated) {
        bytes += static_cast<int64_t>(call.GetInDesc(input).ByteSize());
    }
    if (bytes == 0 || 2 * bytes < bytesRead) { // the cold inputs are less than half of what is read
        return 1;
    }
    const int64_t wanted = 2 * call.GetTarget().cacheBytes / std::max<int64_t>(bytesRead, 1) + 1;
    return wanted > kMaxCalls ? 1 : std::clamp<int64_t>(kMaxBytes / bytes, 1, wanted);
}

} // namespace

Result<Rotation> Rotate(const Operation &operation, const LaunchParam &launch, int64_t bytesRead, Stream &stream)
{
    const SVector<size_t> rotated = InputsFromMemory(operation, launch);
    Rotation rotation = {.launches = std::vector(CountCalls(launch, rotated, bytesRead), launch)};
    for (LaunchParam &other : std::span(rotation.launches).subspan(1)) {
        for (const size_t number : rotated) {
            Tensor &input = other.GetInTensor(number);
            input.dataSize = input.desc.ByteSize();
            MKI_ASSIGN_OR_RETURN(Buffer copy, Buffer::Allocate(input.dataSize, stream.GetDevice()));
            MKI_RETURN_IF_ERROR(CopyMemory(copy.Data(), input.data, input.dataSize, stream));
            input.data = rotation.copies.emplace_back(std::move(copy)).Data();
        }
    }
    return rotation;
}

} // namespace Mki::Tools
