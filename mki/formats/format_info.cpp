#include "mki/formats/format_info.h"

#include <vector>

#include "mki/utils/text.h"

namespace Mki {

std::string ToString(FormatSet formats)
{
    std::vector<std::string_view> names;
    for (const TensorFormat format : formats) {
        names.push_back(InfoOf(format).name);
    }
    return ListAlternatives(names);
}

} // namespace Mki
