#include "mki/stream.h"

#include <atomic>

#include "mki/runtime/cuda/runtime.h"

namespace Mki {

Result<Stream> Stream::Create(const Device &device)
{
    MKI_ASSIGN_OR_RETURN(Stream stream, Wrap(device, nullptr));
    if (!device.IsCpu()) {
        MKI_ASSIGN_OR_RETURN(void *handle, Cuda::CreateStream(device.ordinal));
        stream.handle_ = {handle, &Cuda::DestroyStream};
    }
    return stream;
}

Result<Stream> Stream::Wrap(const Device &device, void *handle)
{
    Stream stream;
    if (device.IsCpu()) {
        return stream;
    }
    MKI_RETURN_IF_ERROR(Target::Of(device).GetStatus());
    const Cuda::DeviceScope scope(device.ordinal); // or pinning would start a context on GPU 0
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    const Cuda::OutsideCapture outside; // a binding may first see a stream when the host is capturing it
    MKI_ASSIGN_OR_RETURN(stream.record_, Buffer::AllocatePinned(sizeof(ErrorRecord)));
    std::construct_at(stream.GetErrorRecord());
    stream.device_ = device;
    stream.handle_ = {handle, [](void *) {}};
    return stream;
}

Status Stream::Synchronize()
{
    if (!device_.IsCpu()) {
        MKI_RETURN_IF_ERROR(Cuda::Synchronize(device_.ordinal, Handle()));
    }
    return TakeError();
}

Status Stream::TakeError() // NOLINT(readability-make-member-function-const): it clears the record
{
    ErrorRecord *record = GetErrorRecord();
    if (record == nullptr) {
        return {};
    }
    const uint32_t written = std::atomic_ref(record->written).load(std::memory_order_acquire);
    if (written == record->taken) {
        return {};
    }
    const DataError error = record->error;
    std::atomic_ref(record->taken).store(written, std::memory_order_release);
    return error.ToStatus();
}

bool Stream::IsCapturing() const { return !device_.IsCpu() && Cuda::IsCapturing(device_.ordinal, Handle()); }

} // namespace Mki
