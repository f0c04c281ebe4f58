#pragma once

#include <string>

namespace Mki::Tools {

/// While it lives, a crash or a sanitizer's report is joined on standard error by the text that was last set.
/// There is one at a time.
class CrashNote {
public:
    CrashNote();
    CrashNote(const CrashNote &) = delete;
    CrashNote &operator=(const CrashNote &) = delete;
    ~CrashNote();

    void Set(std::string text);

private:
    std::string text_;
};

} // namespace Mki::Tools
