#include "tools/output/progress.h"

#include <unistd.h>

#include <iostream>

#include "mki/utils/text.h"
#include "tools/output/printable.h"

namespace Mki::Tools {
namespace {

// A line that wrapped could not be erased.
constexpr std::string_view kStopWrapping = "\033[?7l";
constexpr std::string_view kResumeWrapping = "\033[?7h";
constexpr std::string_view kEraseLine = "\r\033[K";

} // namespace

Progress::Progress(size_t done, size_t total, std::string_view label) : isShown_(isatty(STDERR_FILENO) != 0)
{
    if (isShown_) {
        std::cerr << StrCat(kStopWrapping, "[", done + 1, "/", total, "] ", Printable(label), kResumeWrapping);
    }
}

Progress::~Progress()
{
    if (isShown_) {
        std::cerr << kEraseLine;
    }
}

} // namespace Mki::Tools
