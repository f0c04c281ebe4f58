#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "mki/status.h"

namespace Mki {

inline testing::AssertionResult Succeeds(const Status &status)
{
    return testing::AssertionResult(status.Ok()) << status.ToString();
}

/// Whether the status has that code, and `text` in its message.
inline testing::AssertionResult Fails(const Status &status, ErrorCode code, std::string_view text)
{
    return testing::AssertionResult(status.Code() == code && status.Message().find(text) != std::string::npos)
           << status.ToString();
}

inline testing::AssertionResult IsInvalid(const Status &status, std::string_view text)
{
    return Fails(status, ErrorCode::INVALID_ARGUMENT, text);
}

} // namespace Mki
