#include "bindings/torch/run.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "asdops/context.h"

namespace Mki::Torch {
namespace {

std::atomic<uint64_t> launchCount = 0;

void Check(const Status &status)
{
    switch (status.Code()) {
    case ErrorCode::OK: return;
    case ErrorCode::INVALID_ARGUMENT:
    case ErrorCode::NOT_FOUND: C10_THROW_ERROR(ValueError, status.Message());
    case ErrorCode::OUT_OF_RANGE: C10_THROW_ERROR(IndexError, status.Message());
    case ErrorCode::UNSUPPORTED: C10_THROW_ERROR(NotImplementedError, status.Message());
    default: C10_THROW_ERROR(Error, status.Message());
    }
}

template <class T> T Unwrap(Result<T> result)
{
    Check(result.GetStatus());
    return *std::move(result);
}

// A template, so that it compiles against the versions of LibTorch whose streams do not tell their handle.
template <class TorchStream> void *NativeHandle(const TorchStream &stream)
{
    if constexpr (requires { stream.native_handle(); }) {
        return stream.native_handle();
    } else {
        const auto getCurrent =
            reinterpret_cast<int32_t (*)(int32_t, void **)>(dlsym(RTLD_DEFAULT, "aoti_torch_get_current_cuda_stream"));
        void *handle = nullptr;
        TORCH_CHECK(getCurrent != nullptr && getCurrent(stream.device_index(), &handle) == 0,
                    "this LibTorch does not tell its current CUDA stream");
        return handle;
    }
}

// One of PyTorch's streams. Threads share it, so that an error found on autograd's thread reaches the caller's.
struct GpuQueue {
    explicit GpuQueue(const c10::Stream &current)
        : target(Unwrap(Target::Of({DeviceKind::CUDA, current.device_index()}))),
          stream(Unwrap(Stream::Wrap(target.device, NativeHandle(current)))),
          context({.target = target, .stream = &stream})
    {
    }

    std::mutex mutex;
    Target target;
    Stream stream;
    Context context;
    std::optional<Stream> ofGraphs; // the same stream with an error record for replays, on whatever stream they run
};

std::mutex queuesMutex;

// Never destroyed: graphs point into them, and at exit the CUDA runtime may be gone first.
std::unordered_map<c10::Stream, GpuQueue> &Queues()
{
    static auto &queues = *new std::unordered_map<c10::Stream, GpuQueue>();
    return queues;
}

GpuQueue &CurrentQueue(at::Device device)
{
    TORCH_CHECK_NOT_IMPLEMENTED(device.is_cuda(), "the device is ", device, ", needs the CPU or a CUDA device");
    const c10::impl::VirtualGuardImpl cuda(device.type());
    const c10::Stream current = cuda.getStream(device.has_index() ? device : cuda.getDevice());
    const std::scoped_lock lock(queuesMutex);
    return Queues().try_emplace(current, current).first->second;
}

Status TakeErrorOfReplays(const Device &device)
{
    const std::scoped_lock ofAll(queuesMutex);
    for (auto &[stream, queue] : Queues()) {
        const std::scoped_lock lock(queue.mutex);
        if (queue.ofGraphs && queue.target.device == device) {
            MKI_RETURN_IF_ERROR(queue.ofGraphs->TakeError().At("a CUDA graph"));
        }
    }
    return {};
}

struct Packing : c10::BackendMeta {
    explicit Packing(TensorDesc packed) : desc(std::move(packed)) {}
    TensorDesc desc;
};

TensorDType FindDtype(at::ScalarType dtype)
{
    const auto *found = std::ranges::find(kDtypeInfos, static_cast<int8_t>(dtype), &DtypeInfo::torchCode);
    return found != kDtypeInfos.end() ? found->dtype : TENSOR_DTYPE_UNDEFINED;
}

TensorDesc Describe(const at::Tensor &tensor)
{
    if (const auto *packing = dynamic_cast<const Packing *>(tensor.unsafeGetTensorImpl()->get_backend_meta())) {
        return packing->desc;
    }
    const auto toDims = [](at::IntArrayRef numbers) { return Dims(numbers.begin(), numbers.end()); };
    return {.dtype = FindDtype(tensor.scalar_type()),
            .dims = toDims(tensor.sizes()),
            .strides = tensor.is_contiguous() ? Dims() : toDims(tensor.strides())};
}

Tensor View(const at::Tensor &tensor, const void *data)
{
    const size_t before = static_cast<size_t>(tensor.storage_offset()) * tensor.itemsize();
    const size_t bytes = tensor.storage().nbytes();
    return {Describe(tensor), const_cast<void *>(data), bytes - std::min(before, bytes)};
}

at::Tensor Allocate(const TensorDesc &desc, at::Device device)
{
    const at::TensorOptions options(device);
    if (!desc.IsPacked()) {
        return at::empty({desc.dims.data(), desc.dims.size()},
                         options.dtype(static_cast<at::ScalarType>(InfoOf(desc.dtype).torchCode)));
    }
    at::Tensor bytes = at::empty({static_cast<int64_t>(desc.ByteSize())}, options.dtype(at::kByte));
    bytes.unsafeGetTensorImpl()->set_backend_meta(c10::make_intrusive<Packing>(desc));
    return bytes;
}

class Call {
public:
    Call(std::string_view opName, const Any &param, at::TensorList inputs, std::optional<at::Device> device)
        : operation_(*Unwrap(FindOperation(opName))), device_(DeviceOf(inputs, device))
    {
        TORCH_CHECK_NOT_IMPLEMENTED(device_.is_cpu() || device_.is_cuda(), operation_.GetName(), ": the call is on ",
                                    device_, ", needs the CPU or a CUDA device");
        queue_ = device_.is_cpu() ? nullptr : &CurrentQueue(device_);
        if (queue_ != nullptr) {
            device_.set_index(static_cast<at::DeviceIndex>(queue_->target.device.ordinal));
        }
        launch_.SetTarget(queue_ != nullptr ? queue_->target
                                            : Target::Cpu(std::min(at::get_num_threads(), Target::kMaxWorkers)));
        launch_.SetParam(param);
        for (const at::Tensor &input : inputs) {
            if (input.defined()) {
                CheckTensor(input, "input", launch_.GetInTensorCount());
            }
            launch_.AddInTensor(input.defined() ? View(input, input.const_data_ptr()) : Tensor());
        }
    }

    std::vector<at::Tensor> AllocateOutputs()
    {
        Check(operation_.InferShape(launch_));
        std::vector<at::Tensor> outputs;
        for (Tensor &output : launch_.GetOutTensors()) {
            const at::Tensor &made = outputs.emplace_back(Allocate(output.desc, device_));
            output = View(made, made.mutable_data_ptr());
        }
        return outputs;
    }

    void UseOutputs(at::TensorList outputs)
    {
        for (const at::Tensor &output : outputs) {
            const size_t index = launch_.GetOutTensorCount();
            TORCH_CHECK_VALUE(output.defined(), operation_.GetName(), ": output ", index, " is undefined");
            CheckTensor(output, "output", index);
            launch_.AddOutTensor(View(output, output.mutable_data_ptr()));
        }
        // Before the launch, since one that fails on its data has written too.
        for (const at::Tensor &output : outputs) {
            output.unsafeGetTensorImpl()->bump_version();
        }
    }

    void Launch()
    {
        if (queue_ == nullptr) {
            thread_local Context context;
            Check(context.Run(operation_.GetName(), launch_));
        } else {
            LaunchOnGpu();
        }
        launchCount.fetch_add(1, std::memory_order_relaxed);
    }

private:
    // PyTorch's allocator knows its streams and graphs, so scratch is a tensor that goes right after the launch.
    void LaunchOnGpu()
    {
        const std::scoped_lock lock(queue_->mutex);
        Check(queue_->stream.TakeError().At("an earlier call on this stream"));
        Stream *stream = &queue_->stream;
        if (stream->IsCapturing()) {
            stream = queue_->ofGraphs
                         ? &*queue_->ofGraphs
                         : &queue_->ofGraphs.emplace(Unwrap(Stream::Wrap(stream->GetDevice(), stream->Handle())));
        }
        const Kernel &plan = *Unwrap(queue_->context.Plan(operation_.GetName(), launch_));
        const size_t bytes = plan.GetKernelInfo().GetScratchBytes();
        const TensorDesc desc = {.dtype = TENSOR_DTYPE_UINT8, .dims = {static_cast<int64_t>(bytes)}};
        const at::Tensor scratch = bytes != 0 ? Allocate(desc, device_) : at::Tensor();
        auto *start = static_cast<std::byte *>(bytes != 0 ? scratch.mutable_data_ptr() : nullptr);
        Check(plan.Run(launch_, {.stream = stream, .scratch = {start, bytes}}));
    }

    static at::Device DeviceOf(at::TensorList inputs, std::optional<at::Device> given)
    {
        const auto *first = std::ranges::find_if(inputs, &at::Tensor::defined);
        return given.value_or(first != inputs.end() ? first->device() : at::Device(at::kCPU));
    }

    // What our own checks cannot see in a pointer and a descriptor.
    void CheckTensor(const at::Tensor &tensor, const char *role, size_t index) const
    {
        const auto name = [&] { return StrCat(operation_.GetName(), ": ", role, " ", index); };
        TORCH_CHECK_VALUE(device_.is_cpu() ? tensor.is_cpu() : tensor.device() == device_, name(), " is on ",
                          tensor.device(), ", but the call is on ", device_);
        TORCH_CHECK_TYPE(FindDtype(tensor.scalar_type()) != TENSOR_DTYPE_UNDEFINED, name(), " is ",
                         tensor.scalar_type(), ", needs ", ToString(kAllDtypes));
        TORCH_CHECK_VALUE(tensor.layout() == at::kStrided && !tensor.is_nested() && tensor.has_storage() &&
                              !tensor._is_zerotensor(),
                          name(), " is not a dense tensor with memory of its own");
        TORCH_CHECK_VALUE(!tensor.is_neg(), name(), " is negated lazily; call resolve_neg() on it");
        TORCH_CHECK_VALUE(!(tensor.requires_grad() && c10::GradMode::is_enabled()) && !tensor._fw_grad(0).defined(),
                          name(), " requires grad, and this call has no derivative; detach it, or turn grad mode off");
    }

    const Operation &operation_;
    at::Device device_;
    GpuQueue *queue_ = nullptr;
    LaunchParam launch_;
};

} // namespace

std::vector<at::Tensor> Run(std::string_view opName, const Any &param, at::TensorList inputs,
                            std::optional<at::Device> device)
{
    Call call(opName, param, inputs, device);
    std::vector<at::Tensor> outputs = call.AllocateOutputs();
    call.Launch();
    return outputs;
}

void RunInto(std::string_view opName, const Any &param, at::TensorList inputs, at::TensorList outputs)
{
    const bool hasOutput = !outputs.empty() && outputs[0].defined();
    Call call(opName, param, inputs, hasOutput ? std::optional(outputs[0].device()) : std::nullopt);
    call.UseOutputs(outputs);
    call.Launch();
}

void Synchronize(at::Device device)
{
    if (!device.is_cpu()) {
        GpuQueue &queue = CurrentQueue(device);
        {
            const std::scoped_lock lock(queue.mutex);
            Check(queue.stream.Synchronize());
        }
        Check(TakeErrorOfReplays(queue.target.device));
    }
}

uint64_t LaunchCount() { return launchCount.load(std::memory_order_relaxed); }

TensorDType DtypeOf(at::ScalarType dtype)
{
    const TensorDType found = FindDtype(dtype);
    TORCH_CHECK_TYPE(found != TENSOR_DTYPE_UNDEFINED, "the dtype is ", dtype, ", needs ", ToString(kAllDtypes));
    return found;
}

} // namespace Mki::Torch
