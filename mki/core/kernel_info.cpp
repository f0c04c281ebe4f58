#include "mki/kernel_info.h"

namespace Mki {

void KernelInfo::AllocTilingHost(size_t bytes)
{
    words_.clear();
    words_.resize((bytes + sizeof(Word) - 1) / sizeof(Word));
    tilingSize_ = bytes;
    list_ = nullptr;
}

std::vector<NamedValue> KernelInfo::TilingValues() const
{
    std::vector<NamedValue> values;
    if (list_ != nullptr) {
        list_(*this, values);
    }
    return values;
}

} // namespace Mki
