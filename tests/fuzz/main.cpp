// libFuzzer's entry points. MKI_FUZZ_TARGET chooses the reader, so that all share one build.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"

namespace {

using namespace Mki::Fuzz;

const FuzzTarget &Chosen()
{
    const char *name = std::getenv("MKI_FUZZ_TARGET");
    const std::span<const FuzzTarget> targets = FuzzTargets();
    const auto found = std::ranges::find(targets, name != nullptr ? name : "", &FuzzTarget::name);
    if (found == targets.end()) {
        std::fputs("MKI_FUZZ_TARGET names no target of tests/fuzz/targets.cpp\n", stderr);
        std::_Exit(2);
    }
    return *found;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Chosen().read({reinterpret_cast<const char *>(data), size});
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize, unsigned seed)
{
    const std::string mutated = Mutate(Chosen(), {data, data + size}, maxSize, seed);
    return mutated.copy(reinterpret_cast<char *>(data), maxSize);
}
