#pragma once

#include <cstdint>

#include "mki/utils/host_device.h"

namespace AsdOps {

/// Random numbers that are a pure function of their place, so that any thread or device can draw any of them.
struct PhiloxStream {
    uint64_t seed = 0;
    uint64_t offset = 0;
    uint64_t stream = 0;

    /// The first two words of Philox4x32-10 (Salmon et al., 2011) at the counter `{offset + draw, stream}`.
    MKI_HOST_DEVICE uint64_t Bits(uint64_t draw) const
    {
        uint32_t words[4] = {Low(offset + draw), High(offset + draw), Low(stream), High(stream)};
        uint32_t key[2] = {Low(seed), High(seed)};
        for (int round = 0; round < 10; ++round) {
            const uint64_t first = uint64_t{0xD2511F53} * words[0];
            const uint64_t second = uint64_t{0xCD9E8D57} * words[2];
            words[0] = High(second) ^ words[1] ^ key[0];
            words[1] = Low(second);
            words[2] = High(first) ^ words[3] ^ key[1];
            words[3] = Low(first);
            key[0] += 0x9E3779B9;
            key[1] += 0xBB67AE85;
        }
        return uint64_t{words[1]} << 32 | words[0];
    }

    /// Returns a number from 0 up to, but not including, 1.
    MKI_HOST_DEVICE double Uniform(uint64_t draw) const { return static_cast<double>(Bits(draw) >> 11) * 0x1p-53; }

private:
    MKI_HOST_DEVICE static uint32_t Low(uint64_t value) { return static_cast<uint32_t>(value); }
    MKI_HOST_DEVICE static uint32_t High(uint64_t value) { return static_cast<uint32_t>(value >> 32); }
};

} // namespace AsdOps
