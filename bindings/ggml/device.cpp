// The device that llama.cpp sees, and the entry point through which it loads us.
//
// It is an "integrated GPU" whose memory is the host's. That type owns whole layers, so llama.cpp keeps flash attention
// on, and it gives way to a real GPU. Activations and the KV cache lie in the CPU's own buffer type, so a node that we
// leave costs no copy.
#include <ggml-backend-impl.h>
#include <ggml-version.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "bindings/ggml/backend.h"
#include "bindings/ggml/boundary.h"
#include "bindings/ggml/report.h"
#include "bindings/ggml/tensors.h"
#include "bindings/ggml/translate.h"
#include "bindings/ggml/weight_buffer.h"
#include "mki/host_memory.h"
#include "mki/version.h"

namespace Mki::Ggml {
namespace {

Status CheckNode(const ggml_tensor *node)
{
    // The loader offers a weight to the CPU's buffer type first. This sends it on to the one that packs.
    const bool isProduct = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
    if (isProduct && RootOf(node->src[0])->buffer != nullptr && !IsInWeightBuffer(node->src[0])) {
        return Fail(ErrorCode::UNSUPPORTED, "its matrix is stored unpacked");
    }
    Calls calls(nullptr, Target::Cpu());
    MKI_RETURN_IF_ERROR(Translate(node, calls));
    return calls.Check();
}

bool SupportsNode(ggml_backend_dev_t /*device*/, const ggml_tensor *node)
{
    Status verdict;
    const bool hasVerdict = Succeeds([&] {
        verdict = CheckNode(node);
        // The loader's trial nodes have no names. Of those, only a refusal to pack says anything new.
        if (!verdict.Ok() && (node->name[0] != '\0' || (node->src[0] != nullptr && IsInWeightBuffer(node->src[0])))) {
            ReportLeft(node, verdict);
        }
        return Status();
    });
    return hasVerdict && verdict.Ok();
}

void GetMemory(ggml_backend_dev_t /*device*/, size_t *free, size_t *total)
{
    *total = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
    *free = std::min(*total, static_cast<size_t>(AvailableHostBytes()));
}

void GetProperties(ggml_backend_dev_t device, ggml_backend_dev_props *properties)
{
    // Without `mmap_support`, llama.cpp reads the file by default. A mapping would stay resident beside our copy.
    *properties = {};
    properties->name = ggml_backend_dev_name(device);
    properties->description = ggml_backend_dev_description(device);
    properties->type = ggml_backend_dev_type(device);
    GetMemory(device, &properties->memory_free, &properties->memory_total);
}

ggml_backend_dev_t GetDevice(ggml_backend_reg_t registration, size_t /*index*/)
{
    static const std::string kDescription = StrCat("mki ", Version(), " on the CPU");
    static ggml_backend_device device = [registration] {
        ggml_backend_device_i iface = {};
        iface.get_name = [](ggml_backend_dev_t) { return "MKI"; };
        iface.get_description = [](ggml_backend_dev_t) { return kDescription.c_str(); };
        iface.get_memory = GetMemory;
        iface.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_IGPU; };
        iface.get_props = GetProperties;
        iface.init_backend = [](ggml_backend_dev_t self, const char *) { return CreateBackend(self); };
        iface.get_buffer_type = [](ggml_backend_dev_t) { return ggml_backend_cpu_buffer_type(); };
        iface.supports_op = SupportsNode;
        iface.supports_buft = [](ggml_backend_dev_t, ggml_backend_buffer_type_t type) {
            return IsWeightBufferType(type) || ggml_backend_buft_is_host(type);
        };
        return ggml_backend_device{iface, registration, nullptr};
    }();
    return &device;
}

ggml_backend_buffer_type_t *GetExtraBufferTypes(ggml_backend_dev_t device)
{
    static std::array<ggml_backend_buffer_type_t, 2> types = {WeightBufferType(device), nullptr};
    return types.data();
}

void *GetFunction(ggml_backend_reg_t /*registration*/, const char *name)
{
    const std::string_view wanted = name;
    return wanted == "ggml_backend_set_n_threads"         ? reinterpret_cast<void *>(SetThreads)
           : wanted == "ggml_backend_set_abort_callback"  ? reinterpret_cast<void *>(SetAbortCallback)
           : wanted == "ggml_backend_dev_get_extra_bufts" ? reinterpret_cast<void *>(GetExtraBufferTypes)
                                                          : nullptr;
}

Status CheckHost()
{
    constexpr std::array<std::string_view, GGML_OP_COUNT> kOperationNames = {
#include <ggml-operation-names.inc>
    };
    const auto refuse = [](auto... details) {
        return Fail(ErrorCode::UNSUPPORTED,
                    "this backend was built for ggml " GGML_VERSION ", and the program has ggml ", ggml_version(),
                    details..., ". Build it against the program's own llama.cpp");
    };
    if (std::string_view(ggml_version()) != GGML_VERSION) {
        return refuse();
    }
    for (size_t number = 0; number < kOperationNames.size(); ++number) {
        if (const char *name = ggml_op_name(static_cast<ggml_op>(number)); name != kOperationNames[number]) {
            return refuse(", whose operation ", number, " is ", name, " instead of ", kOperationNames[number]);
        }
    }
    return {};
}

} // namespace
} // namespace Mki::Ggml

// NOLINTNEXTLINE(readability-identifier-naming): ggml looks for this name
extern "C" __attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_init()
{
    using namespace Mki::Ggml;
    static ggml_backend_reg registration = {GGML_BACKEND_API_VERSION,
                                            {[](ggml_backend_reg_t) { return "MKI"; },
                                             [](ggml_backend_reg_t) -> size_t { return 1; }, GetDevice, GetFunction},
                                            nullptr};
    return Succeeds(CheckHost) ? &registration : nullptr;
}
