#pragma once

#include <cstddef>
#include <string_view>

namespace Mki::Tools {

/// While it lives, names the case at hand on standard error, if that is a terminal.
class Progress {
public:
    Progress(size_t done, size_t total, std::string_view label);
    Progress(const Progress &) = delete;
    Progress &operator=(const Progress &) = delete;
    ~Progress();

private:
    bool isShown_;
};

} // namespace Mki::Tools
