#include "bindings/c/boundary.h"

#include <exception>
#include <new>
#include <string>

namespace Mki::Bindings {
namespace {

constexpr bool Agree(MkiStatus status, ErrorCode code) { return static_cast<int>(status) == static_cast<int>(code); }
static_assert(Agree(MKI_INVALID_ARGUMENT, ErrorCode::INVALID_ARGUMENT) &&
              Agree(MKI_OUT_OF_RANGE, ErrorCode::OUT_OF_RANGE) && Agree(MKI_UNSUPPORTED, ErrorCode::UNSUPPORTED) &&
              Agree(MKI_NOT_FOUND, ErrorCode::NOT_FOUND) &&
              Agree(MKI_RESOURCE_EXHAUSTED, ErrorCode::RESOURCE_EXHAUSTED) &&
              Agree(MKI_DEVICE_ERROR, ErrorCode::DEVICE_ERROR));

constexpr const char *kOutOfMemory = "out of memory";

thread_local std::string errorStorage;
thread_local const char *errorText = "";

template <class... Parts> MkiStatus Report(MkiStatus status, const Parts &...parts) noexcept
{
    try {
        errorStorage = StrCat(parts...);
        errorText = errorStorage.c_str();
    } catch (const std::exception &) {
        errorText = kOutOfMemory;
    }
    return status;
}

} // namespace

MkiStatus Guard(const char *function, std::initializer_list<Needed> needed, FunctionRef<Status()> body) noexcept
{
    for (const Needed &argument : needed) {
        if (argument.pointer == nullptr) {
            return Report(MKI_INVALID_ARGUMENT, function, ": ", argument.name, " is null");
        }
    }
    try {
        const Status status = body();
        const bool isKnown = status.Code() >= ErrorCode::OK && status.Code() <= ErrorCode::DEVICE_ERROR;
        const MkiStatus code = isKnown ? static_cast<MkiStatus>(status.Code()) : MKI_INTERNAL_ERROR;
        return status.Ok() ? MKI_OK : Report(code, status.Message());
    } catch (const std::bad_alloc &) {
        return Report(MKI_RESOURCE_EXHAUSTED, function, ": ", kOutOfMemory);
    } catch (const std::exception &exception) {
        return Report(MKI_INTERNAL_ERROR, function, ": ", exception.what());
    } catch (...) {
        return Report(MKI_INTERNAL_ERROR, function, ": an unknown exception");
    }
}

} // namespace Mki::Bindings

const char *MkiGetLastError() { return Mki::Bindings::errorText; }
