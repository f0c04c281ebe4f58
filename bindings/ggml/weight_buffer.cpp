#include "bindings/ggml/weight_buffer.h"

#include <ggml-backend-impl.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "asdops/context.h"
#include "asdops/params/export_weight.h"
#include "bindings/ggml/boundary.h"
#include "bindings/ggml/packing.h"
#include "bindings/ggml/tensors.h"
#include "mki/memory.h"

namespace Mki::Ggml {
namespace {

struct WeightMemory {
    Buffer buffer;
    /// ggml's copies cannot fail, so the first graph that reads the weights does instead.
    std::atomic<bool> isSpoiled = false;
};

WeightMemory &MemoryOf(ggml_backend_buffer_t buffer) { return *static_cast<WeightMemory *>(buffer->context); }

Status Pack(const Packing &packing, const void *from, void *to)
{
    return Context().Run(packing.operation, packing.param, {packing.Source(from)}, {packing.Packed(to)});
}

Status Unpack(const Packing &packing, void *from, void *to)
{
    return Context().Run("ExportWeightOperation", AsdOps::OpParam::ExportWeight(), {packing.Packed(from)},
                         {packing.Source(to)});
}

// A tensor that cannot be packed lies in the buffer as it is. Part of a packed one goes through an unpacked copy.
Status Write(const ggml_tensor *tensor, const void *data, size_t offset, size_t size)
{
    const ggml_tensor *root = RootOf(tensor);
    const Result<Packing> packing = Packing::Of(root);
    if (!packing.Ok()) {
        std::memcpy(static_cast<std::byte *>(tensor->data) + offset, data, size);
        return {};
    }
    if (size == ggml_nbytes(root) && reinterpret_cast<size_t>(data) % ElementSize(packing->source.dtype) == 0) {
        return Pack(*packing, data, root->data);
    }
    MKI_ASSIGN_OR_RETURN(const Buffer whole, Buffer::Allocate(ggml_nbytes(root)));
    MKI_RETURN_IF_ERROR(Unpack(*packing, root->data, whole.Data()));
    std::memcpy(whole.Data() + tensor->view_offs + offset, data, size);
    return Pack(*packing, whole.Data(), root->data);
}

Status Read(const ggml_tensor *tensor, void *data, size_t offset, size_t size)
{
    MKI_RETURN_IF_ERROR(CheckNotSpoiled(tensor));
    const ggml_tensor *root = RootOf(tensor);
    const Result<Packing> packing = Packing::Of(root);
    if (!packing.Ok()) {
        std::memcpy(data, static_cast<const std::byte *>(tensor->data) + offset, size);
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const Buffer whole, Buffer::Allocate(ggml_nbytes(root)));
    MKI_RETURN_IF_ERROR(Unpack(*packing, root->data, whole.Data()));
    std::memcpy(data, whole.Data() + tensor->view_offs + offset, size);
    return {};
}

constexpr ggml_backend_buffer_i MakeBufferInterface()
{
    ggml_backend_buffer_i iface = {};
    iface.free_buffer = [](ggml_backend_buffer_t buffer) { delete &MemoryOf(buffer); };
    iface.get_base = [](ggml_backend_buffer_t buffer) -> void * { return MemoryOf(buffer).buffer.Data(); };
    iface.set_tensor = [](ggml_backend_buffer_t buffer, ggml_tensor *tensor, const void *data, size_t offset,
                          size_t size) {
        if (!Succeeds([&] { return Write(tensor, data, offset, size).At(tensor->name); })) {
            MemoryOf(buffer).isSpoiled = true;
        }
    };
    iface.get_tensor = [](ggml_backend_buffer_t buffer, const ggml_tensor *tensor, void *data, size_t offset,
                          size_t size) {
        if (!Succeeds([&] { return Read(tensor, data, offset, size).At(tensor->name); })) {
            std::memset(data, -1, size); // NaN in every float and scale
            MemoryOf(buffer).isSpoiled = true;
        }
    };
    iface.clear = [](ggml_backend_buffer_t buffer, uint8_t value) {
        std::memset(MemoryOf(buffer).buffer.Data(), value, buffer->size);
    };
    return iface;
}

ggml_backend_buffer_t AllocateBuffer(ggml_backend_buffer_type_t type, size_t size)
{
    ggml_backend_buffer_t buffer = nullptr;
    Succeeds([&]() -> Status {
        auto memory = std::make_unique<WeightMemory>();
        MKI_ASSIGN_OR_RETURN(memory->buffer, Buffer::Allocate(size));
        buffer = ggml_backend_buffer_init(type, MakeBufferInterface(), memory.release(), size);
        return {};
    });
    return buffer;
}

} // namespace

ggml_backend_buffer_type_t WeightBufferType(ggml_backend_dev_t device)
{
    static ggml_backend_buffer_type type = [device] {
        ggml_backend_buffer_type_i iface = {};
        iface.get_name = [](ggml_backend_buffer_type_t) { return "MKI_Packed"; };
        iface.alloc_buffer = AllocateBuffer;
        iface.get_alignment = [](ggml_backend_buffer_type_t) { return Buffer::kAlignment; };
        iface.get_alloc_size = [](ggml_backend_buffer_type_t, const ggml_tensor *tensor) {
            const Result<Packing> packing = Packing::Of(tensor);
            return std::max(ggml_nbytes(tensor), packing.Ok() ? packing->packed.ByteSize() : 0);
        };
        return ggml_backend_buffer_type{iface, device, nullptr};
    }();
    return &type;
}

bool IsWeightBufferType(ggml_backend_buffer_type_t type) { return type->iface.alloc_buffer == AllocateBuffer; }

bool IsInWeightBuffer(const ggml_tensor *tensor)
{
    const ggml_backend_buffer *buffer = RootOf(tensor)->buffer;
    return buffer != nullptr && IsWeightBufferType(buffer->buft);
}

Status CheckNotSpoiled(const ggml_tensor *tensor)
{
    return IsInWeightBuffer(tensor) && MemoryOf(RootOf(tensor)->buffer).isSpoiled
               ? Fail(ErrorCode::RESOURCE_EXHAUSTED, "a weight could not be copied; see the error before this one")
               : Status();
}

Result<Tensor> PackedWeightOf(const ggml_tensor *weight)
{
    if (weight->view_src != nullptr) {
        return Fail(ErrorCode::UNSUPPORTED, "it reads a view of a packed weight");
    }
    MKI_ASSIGN_OR_RETURN(const Packing packing, Packing::Of(weight));
    return packing.Packed(weight->data);
}

} // namespace Mki::Ggml
