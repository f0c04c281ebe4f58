#pragma once

// Internal: the floating-point mode in which calls are planned and run.

#include <cfenv>
#include <cstdint>

namespace Mki::Detail {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing. The mode belongs to a thread,
/// so following the host's would make a result depend on who ran each task; and kernels overflow on purpose, in lanes
/// that they then discard. A thread that is in this mode already pays for one register read.
class StandardFloatMode {
public:
    StandardFloatMode() : found_(Read())
    {
        if (IsUnusual()) [[unlikely]] {
            Write(kStandard);
        }
    }
    StandardFloatMode(const StandardFloatMode &) = delete;
    StandardFloatMode &operator=(const StandardFloatMode &) = delete;
    ~StandardFloatMode()
    {
        if (IsUnusual()) [[unlikely]] {
            Write(found_);
        }
    }

private:
#if defined(__x86_64__)
    static constexpr uint64_t kStandard = 0x1F80; // MXCSR with every exception masked
    static constexpr uint64_t kStickyFlags = 0x3F;
    static uint64_t Read() { return __builtin_ia32_stmxcsr(); }
    static void Write(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(mode)); }
#elif defined(__aarch64__)
    static constexpr uint64_t kStandard = 0;
    static constexpr uint64_t kStickyFlags = 0;
    static uint64_t Read()
    {
        uint64_t mode = 0;
        asm volatile("mrs %0, fpcr" : "=r"(mode));
        return mode;
    }
    static void Write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
    static constexpr uint64_t kStandard = FE_TONEAREST;
    static constexpr uint64_t kStickyFlags = 0;
    static uint64_t Read() { return std::fegetround(); }
    static void Write(uint64_t mode) { std::fesetround(static_cast<int>(mode)); }
#endif

    bool IsUnusual() const { return (found_ & ~kStickyFlags) != kStandard; }

    uint64_t found_;
};

} // namespace Mki::Detail
