// What a CPU build of LibTorch lacks for `torch_test.cpp` to run on CUDA tensors: streams, memory and copies. They are
// the host runner's.
#include <ATen/EmptyTensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <c10/core/StreamGuard.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>
#include <torch/library.h>

#include <cstdlib>
#include <cstring>

#include "asdops/params/multinomial.h"
#include "bindings/torch/operators.h"
#include "bindings/torch/run.h"
#include "mki/memory.h"
#include "mki/runtime/cuda/runtime.h"

namespace Mki {
namespace {

const c10::Device kGpu(c10::kCUDA, 0);

// A stream's id is its handle.
struct Streams final : c10::impl::NoOpDeviceGuardImpl<c10::kCUDA> {
    c10::Device exchangeDevice(c10::Device) const override { return kGpu; }
    c10::Device getDevice() const override { return kGpu; }
    c10::Stream getStream(c10::Device) const noexcept override
    {
        return c10::Stream(c10::Stream::UNSAFE, kGpu, current);
    }
    c10::Stream exchangeStream(c10::Stream stream) const noexcept override
    {
        return c10::Stream(c10::Stream::UNSAFE, kGpu, std::exchange(current, stream.id()));
    }
    c10::Stream getStreamFromGlobalPool(c10::Device, bool) const override
    {
        static const auto kSide = reinterpret_cast<c10::StreamId>(*Cuda::CreateStream(0));
        return c10::Stream(c10::Stream::UNSAFE, kGpu, kSide);
    }
    void *getStreamNativeHandle(c10::Stream stream) const override { return std::bit_cast<void *>(stream.id()); }

    static inline thread_local c10::StreamId current = 0;
};

// Autograd asks whether there is an accelerator.
struct Hooks final : at::CUDAHooksInterface {
    void init() const override {}
    bool hasCUDA() const override { return true; }
    bool isBuilt() const override { return true; }
    bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
};

struct Memory final : c10::Allocator {
    c10::DataPtr allocate(size_t bytes) override
    {
        if (keepsAll) {
            const Cuda::OutsideCapture outside;
            return {pool.emplace_back(*Buffer::Allocate(bytes, {DeviceKind::CUDA, 0})).Data(), kGpu};
        }
        void *data = bytes != 0 ? *Cuda::Allocate(0, bytes) : nullptr;
        return {data, data, &Cuda::Free, kGpu};
    }
    void copy_data(void *to, const void *from, size_t bytes) const override { default_copy_data(to, from, bytes); }

    bool keepsAll = false; // as a graph's pool does
    std::vector<Buffer> pool;
};

Memory memory;
constexpr c10::DispatchKeySet kCudaKeys(c10::DispatchKey::CUDA);

at::Tensor Empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                 std::optional<at::Device>, std::optional<bool>, std::optional<at::MemoryFormat> format)
{
    return at::detail::empty_generic(sizes, &memory, kCudaKeys, dtype.value_or(at::kFloat), format);
}

at::Tensor EmptyStrided(at::IntArrayRef sizes, at::IntArrayRef strides, std::optional<at::ScalarType> dtype,
                        std::optional<at::Layout>, std::optional<at::Device>, std::optional<bool>)
{
    return at::detail::empty_strided_generic(sizes, strides, &memory, kCudaKeys, dtype.value_or(at::kFloat));
}

at::Tensor &Copy(at::Tensor &to, const at::Tensor &from, bool)
{
    TORCH_CHECK(to.strides() == from.strides() && to.dtype() == from.dtype(), "the stand-in copies only plain bytes");
    std::memcpy(to.mutable_data_ptr(), from.const_data_ptr(), to.nbytes());
    return to;
}

bool Install()
{
    if (std::getenv("MKI_HOST_RUNNER") == nullptr) {
        return false;
    }
    at::CUDAHooksRegistry()->Register("CUDAHooks", [](at::CUDAHooksArgs) { return std::make_unique<Hooks>(); });
    static Streams streams;
    const c10::impl::DeviceGuardImplRegistrar registrar(c10::kCUDA, &streams);
    static torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
    library.impl("empty.memory_format", &Empty);
    library.impl("empty_strided", &EmptyStrided);
    library.impl("as_strided", &at::native::as_strided_tensorimpl);
    library.impl("copy_", &Copy);
    return true;
}

const bool kIsInstalled = Install();

TEST(TorchStreams, AGraphCapturesALaunchFromTheCurrentStream)
{
    if (!kIsInstalled) {
        GTEST_SKIP() << "MKI_HOST_RUNNER is not set";
    }
    const c10::Stream side = Streams().getStreamFromGlobalPool(kGpu, false);
    const auto handle = static_cast<cudaStream_t>(side.native_handle());
    const c10::StreamGuard guard(side);
    at::Tensor number = at::empty({}, kGpu);
    Torch::FillScalarInPlace(number, 1);

    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
    Torch::FillScalarInPlace(number, 2);
    ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
    EXPECT_EQ(number.cpu().item<float>(), 1);

    cudaGraphExec_t executable = nullptr;
    ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    EXPECT_EQ(cudaGraphLaunch(executable, handle), cudaSuccess);
    EXPECT_EQ(number.cpu().item<float>(), 2);
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
}

// As `torch.cuda.graph` does: nothing has run on the stream of the capture, and the replay is on another.
TEST(TorchStreams, AGraphFromAPrivateStreamGetsScratchAndReportsItsErrors)
{
    if (!kIsInstalled) {
        GTEST_SKIP() << "MKI_HOST_RUNNER is not set";
    }
    const at::Tensor weights = at::full({1 << 16}, -1.0F).to(kGpu);
    const auto handle = static_cast<cudaStream_t>(*Cuda::CreateStream(0));
    cudaGraph_t graph = nullptr;
    std::vector<at::Tensor> drawn;
    {
        const c10::StreamGuard guard(c10::Stream(c10::Stream::UNSAFE, kGpu, std::bit_cast<c10::StreamId>(handle)));
        const size_t before = memory.pool.size();
        memory.keepsAll = true;
        ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
        drawn = Torch::Run("Multinomial", AsdOps::OpParam::Multinomial(), {weights});
        ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
        memory.keepsAll = false;
        EXPECT_EQ(memory.pool.size() - before, 2) << "the output and the scratch";
    }
    cudaGraphExec_t executable = nullptr;
    ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    EXPECT_EQ(cudaGraphLaunch(executable, nullptr), cudaSuccess);
    EXPECT_THROW(Torch::Synchronize(kGpu), c10::ValueError);
    EXPECT_NO_THROW(Torch::Synchronize(kGpu));
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
}

} // namespace
} // namespace Mki
