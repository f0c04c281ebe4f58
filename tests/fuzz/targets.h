#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace Mki::Fuzz {

struct FuzzTarget {
    std::string_view name;
    /// Aborts if the reader breaks a promise. Its files are in the working directory.
    void (*read)(std::string_view bytes);
    /// Where a binary file has the length of its header, which follows at once. Both are 0 for text.
    size_t lengthOffset = 0;
    size_t lengthBytes = 0;
};

std::span<const FuzzTarget> FuzzTargets();

} // namespace Mki::Fuzz
