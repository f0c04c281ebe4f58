#include "mki/status.h"

#include "mki/internal/fork_guard.h"

namespace Mki {

Status Status::FailStatus(ErrorCode code, std::string message)
{
    Status status;
    status.failure_ = std::make_shared<const Failure>(Failure{code, std::move(message)});
    return status;
}

Status Status::FailStatus(int code, std::string message)
{
    return FailStatus(static_cast<ErrorCode>(code), std::move(message));
}

const std::string &Status::Message() const
{
    return Ok() ? Detail::AtFirstUse([] { return std::string(); }) : failure_->message;
}

std::string Status::ToString() const { return Ok() ? "OK" : StrCat(Code(), ": ", Message()); }

Status Status::Prefixed(std::string_view place) const { return Fail(Code(), place, ": ", Message()); }

} // namespace Mki
