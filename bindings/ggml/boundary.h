#pragma once

#include <ggml-impl.h>

#include <exception>

#include "mki/status.h"

namespace Mki::Ggml {

/// Runs work on behalf of ggml, which is C and must see no exception. A failure goes to ggml's log.
template <class Work> bool Succeeds(const Work &work) noexcept
{
    try {
        const Status status = work();
        if (!status.Ok()) {
            GGML_LOG_ERROR("mki: %s\n", status.Message().c_str());
        }
        return status.Ok();
    } catch (const std::exception &error) {
        GGML_LOG_ERROR("mki: %s\n", error.what());
        return false;
    }
}

} // namespace Mki::Ggml
