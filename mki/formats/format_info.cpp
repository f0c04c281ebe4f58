#include "mki/formats/format_info.h"

#include <vector>

#include "mki/utils/text.h"

namespace Mki {

Result<TensorFormat> FindFormat(std::string_view name, FormatSet among)
{
    for (const TensorFormat format : among) {
        if (EqualsIgnoringCase(InfoOf(format).name, name)) {
            return format;
        }
    }
    return InvalidArgument("the format is \"", name, "\", needs ", ToString(among));
}

std::string ToString(FormatSet formats)
{
    std::vector<std::string_view> names;
    for (const TensorFormat format : formats) {
        names.push_back(InfoOf(format).name);
    }
    return ListAlternatives(names);
}

} // namespace Mki
