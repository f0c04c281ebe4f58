#include "mki/dtype.h"

#include <vector>

#include "mki/utils/text.h"

namespace Mki {
namespace {

constexpr size_t kMaxNames = kDtypeInfos.size() * (1 + DtypeInfo().aliases.size());

struct DtypeNames {
    std::array<Enumerator, kMaxNames> entries = {};
    size_t count = 0;
};

constexpr DtypeNames ListNames()
{
    DtypeNames names;
    for (const TensorDType dtype : kDtypes) {
        names.entries[names.count++] = {InfoOf(dtype).name, dtype};
    }
    names.entries[names.count++] = {InfoOf(TENSOR_DTYPE_UNDEFINED).name, TENSOR_DTYPE_UNDEFINED};
    for (const DtypeInfo &info : kDtypeInfos) {
        for (const std::string_view alias : info.aliases) {
            if (!alias.empty()) {
                names.entries[names.count++] = {alias, info.dtype, true};
            }
        }
    }
    return names;
}

} // namespace

std::span<const Enumerator> MkiEnumerators(TensorDType)
{
    static const DtypeNames kNames = ListNames(); // g++ 12 cannot evaluate it as a constant
    return {kNames.entries.data(), kNames.count};
}

std::string ToString(DtypeSet dtypes)
{
    std::vector<std::string_view> names;
    for (const TensorDType dtype : kAllDtypes) {
        if (dtypes.Contains(dtype)) {
            names.push_back(InfoOf(dtype).name);
        }
    }
    return ListAlternatives(names);
}

} // namespace Mki
