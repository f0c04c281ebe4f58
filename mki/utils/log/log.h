#pragma once

#include <cstdint>
#include <sstream>

#include "mki/export.h"

namespace Mki {

enum class LogLevel : uint8_t { TRACE, DEBUG, INFO, WARN, ERROR, OFF };

/// Sets the minimum level that is written to standard error. It starts as `MKI_LOG_LEVEL`, or WARN.
MKI_API void SetLogLevel(LogLevel level);
MKI_API bool IsLogged(LogLevel level);

/// Collects one message, and writes it when destroyed.
class MKI_API LogMessage {
public:
    LogMessage(LogLevel level, const char *file, int line) : level_(level), file_(file), line_(line) {}
    LogMessage(const LogMessage &) = delete;
    LogMessage &operator=(const LogMessage &) = delete;
    ~LogMessage();

    std::ostream &Text() { return text_; }

private:
    LogLevel level_;
    const char *file_;
    int line_;
    std::ostringstream text_;
};

} // namespace Mki

/// `MKI_LOG(WARN) << "text"`. The operands are not evaluated when the level is off.
#define MKI_LOG(level)                                                                                                 \
    for (bool mkiIsLogged = ::Mki::IsLogged(::Mki::LogLevel::level); mkiIsLogged; mkiIsLogged = false)                 \
    ::Mki::LogMessage(::Mki::LogLevel::level, __FILE__, __LINE__).Text()
