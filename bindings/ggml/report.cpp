#include "bindings/ggml/report.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string>

namespace Mki::Ggml {
namespace {

bool IsReporting()
{
    static const char *const kSetting = std::getenv("MKI_GGML_REPORT");
    return kSetting != nullptr && std::string_view(kSetting) == "1";
}

// Not through ggml's log, which most programs silence.
void PrintOnce(std::string_view verb, const ggml_tensor *node, std::string_view detail)
{
    static std::mutex mutex;
    static std::set<std::string> printed;
    const std::string kind = StrCat(verb, " ", ggml_op_desc(node), " of ",
                                    ggml_type_name(node->src[0] != nullptr ? node->src[0]->type : node->type));
    const std::scoped_lock lock(mutex);
    if (printed.insert(StrCat(kind, detail)).second) {
        std::fputs(StrCat("mki ", kind, ", such as \"", node->name, "\": ", detail, "\n").c_str(), stderr);
    }
}

} // namespace

void ReportTaken(const Calls &calls)
{
    for (const Calls::Call &call : IsReporting() ? calls.List() : std::span<const Calls::Call>()) {
        const std::unique_ptr<Kernel> kernel = AutoGen::GetOpByName(call.operation)->GetBestKernel(call.launch);
        PrintOnce("takes", call.node, kernel != nullptr ? kernel->GetName() : call.operation);
    }
}

void ReportLeft(const ggml_tensor *node, const Status &reason)
{
    if (IsReporting()) {
        PrintOnce("leaves", node, reason.Message());
    }
}

} // namespace Mki::Ggml
