#pragma once

// The configuration of a thread's tiles, on a processor for which `HasAmx()`. GCC's intrinsics tell the optimiser of
// only its first eight bytes.

#include <array>
#include <cstdint>

#include "kernels/common/cpu/bf16_instructions.h"

namespace AsdOps {

/// With all bytes zero, the thread uses no tiles.
struct alignas(64) AmxConfig {
    uint8_t palette = 0;
    std::array<uint8_t, 15> reserved = {};
    std::array<uint16_t, 16> rowBytes = {};
    std::array<uint8_t, 16> rows = {};

    static AmxConfig OfThisThread()
    {
        AmxConfig config;
#ifdef __x86_64__
        asm volatile("sttilecfg %0" : "=m"(config));
#endif
        return config;
    }

    void Load() const
    {
#ifdef __x86_64__
        asm volatile("ldtilecfg %0" : : "m"(*this));
#endif
    }

    bool operator==(const AmxConfig &) const = default;
};

/// Gives the thread its configuration back. A host may set that only once, as llama.cpp does, and would otherwise crash
/// or multiply tiles of the wrong shape.
class AmxConfigScope {
public:
    AmxConfigScope() : kept_(HasAmx() ? AmxConfig::OfThisThread() : AmxConfig()) {}
    AmxConfigScope(const AmxConfigScope &) = delete;
    AmxConfigScope &operator=(const AmxConfigScope &) = delete;
    ~AmxConfigScope()
    {
        if (kept_.palette != 0) {
            kept_.Load();
        }
    }

private:
    AmxConfig kept_;
};

} // namespace AsdOps
