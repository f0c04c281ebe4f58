#include "mki/utils/log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>

#include "mki/internal/fork_guard.h"
#include "mki/utils/text.h"

namespace Mki {
namespace {

// In the order of LogLevel.
constexpr std::array<std::pair<std::string_view, spdlog::level::level_enum>, 6> kLevels = {{
    {"trace", spdlog::level::trace},
    {"debug", spdlog::level::debug},
    {"info", spdlog::level::info},
    {"warn", spdlog::level::warn},
    {"error", spdlog::level::err},
    {"off", spdlog::level::off},
}};

spdlog::level::level_enum ToSpdlog(LogLevel level) { return kLevels.at(static_cast<size_t>(level)).second; }

spdlog::logger MakeLogger()
{
    spdlog::logger logger("mki", std::make_shared<spdlog::sinks::stderr_sink_st>());
    logger.set_pattern("[%n %l %s:%#] %v");
    logger.set_level(spdlog::level::warn);
    const char *wanted = std::getenv("MKI_LOG_LEVEL");
    if (wanted == nullptr || *wanted == '\0') {
        return logger;
    }
    for (const auto &[name, level] : kLevels) {
        if (EqualsIgnoringCase(name, wanted)) {
            logger.set_level(level);
            return logger;
        }
    }
    logger.log({__FILE__, __LINE__, ""}, spdlog::level::warn,
               StrCat("MKI_LOG_LEVEL is \"", wanted, "\", not one of trace, debug, info, warn, error and off"));
    return logger;
}

// Kept out of spdlog's registry, which belongs to the host.
spdlog::logger &Logger()
{
    return Detail::AtFirstUse([] { return MakeLogger(); });
}

// In place of spdlog's lock, which the host's own loggers share and a `fork` may leave locked.
constinit Detail::ForkSafeMutex writing;

} // namespace

void SetLogLevel(LogLevel level) { Logger().set_level(ToSpdlog(level)); }

bool IsLogged(LogLevel level) { return Logger().should_log(ToSpdlog(level)); }

LogMessage::~LogMessage()
{
    const std::scoped_lock lock(writing);
    Logger().log({file_, line_, ""}, ToSpdlog(level_), text_.view());
}

} // namespace Mki
