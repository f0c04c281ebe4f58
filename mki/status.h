#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "mki/enums.h"
#include "mki/export.h"
#include "mki/utils/text.h"

namespace Mki {

enum class ErrorCode : int { // NOLINT(performance-enum-size): FailStatus takes any int
    OK = 0,
    INVALID_ARGUMENT = 1,   ///< Shapes, overflowing sizes, mixed dtypes, parameters, buffers, overlap.
    OUT_OF_RANGE = 2,       ///< An index in tensor data, or a scalar that its dtype cannot hold.
    UNSUPPORTED = 3,        ///< A valid call that no kernel accepts.
    NOT_FOUND = 4,          ///< An unknown name, or a missing file.
    RESOURCE_EXHAUSTED = 5, ///< Memory, scratch or a stated limit.
    DEVICE_ERROR = 6,       ///< An absent device, or a failure of its runtime.
    CHECK_FAILED = 7,       ///< A result differs from its golden. Only test code gives this.
};
MKI_ENUM(ErrorCode, OK, INVALID_ARGUMENT, OUT_OF_RANGE, UNSUPPORTED, NOT_FOUND, RESOURCE_EXHAUSTED, DEVICE_ERROR,
         CHECK_FAILED);

/// Success, or an error code with a message that names the cause. Success costs no allocation.
class [[nodiscard]] MKI_API Status {
public:
    Status() = default;
    static Status OkStatus() { return {}; }
    static Status FailStatus(ErrorCode code, std::string message);
    static Status FailStatus(int code, std::string message);

    bool Ok() const { return failure_ == nullptr; }
    ErrorCode Code() const { return Ok() ? ErrorCode::OK : failure_->code; }
    const std::string &Message() const;
    /// As `OUT_OF_RANGE: message`.
    std::string ToString() const;
    /// The same status with `place: ` before its message.
    Status At(std::string_view place) const { return Ok() ? Status() : Prefixed(place); }

private:
    struct Failure {
        ErrorCode code;
        std::string message;
    };

    Status Prefixed(std::string_view place) const;

    std::shared_ptr<const Failure> failure_;
};

/// A value, or the failed `Status` that says why there is none. Check `Ok()` first: a missing value throws.
template <class T> class [[nodiscard]] Result {
public:
    Result(T &&value) : value_(std::move(value)) {}
    Result(const T &value) : value_(value) {}
    Result(Status failure) : status_(std::move(failure)) {}

    bool Ok() const { return value_.has_value(); }
    const Status &GetStatus() const { return status_; }
    // NOLINTBEGIN(bugprone-unchecked-optional-access)
    T &operator*() & { return value_.value(); }
    const T &operator*() const & { return value_.value(); }
    T operator*() && { return std::move(value_).value(); }
    T *operator->() { return &value_.value(); }
    const T *operator->() const { return &value_.value(); }
    // NOLINTEND(bugprone-unchecked-optional-access)

private:
    Status status_;
    std::optional<T> value_;
};

/// A failed status whose message is `StrCat(parts...)`.
template <class... Parts> [[gnu::cold, gnu::noinline]] Status Fail(ErrorCode code, const Parts &...parts)
{
    return Status::FailStatus(code, StrCat(parts...));
}

template <class... Parts> Status InvalidArgument(const Parts &...parts)
{
    return Fail(ErrorCode::INVALID_ARGUMENT, parts...);
}

} // namespace Mki

#define MKI_RETURN_IF_ERROR(expression)                                                                                \
    do {                                                                                                               \
        if (::Mki::Status mkiStatus = (expression); !mkiStatus.Ok()) [[unlikely]] {                                    \
            return mkiStatus;                                                                                          \
        }                                                                                                              \
    } while (false)

/// `MKI_ASSIGN_OR_RETURN(const int64_t axis, ResolveAxis(...))` unwraps a `Result`, or returns its status.
#define MKI_ASSIGN_OR_RETURN(target, expression) MKI_UNWRAP(MKI_JOIN(mkiResult, __LINE__), target, expression)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration
#define MKI_UNWRAP(result, target, expression)                                                                         \
    auto result = (expression);                                                                                        \
    if (!result.Ok()) [[unlikely]] {                                                                                   \
        return result.GetStatus();                                                                                     \
    }                                                                                                                  \
    target = std::move(*result)
// NOLINTEND(bugprone-macro-parentheses)
#define MKI_JOIN(a, b) MKI_JOIN_EXPANDED(a, b)
#define MKI_JOIN_EXPANDED(a, b) a##b
