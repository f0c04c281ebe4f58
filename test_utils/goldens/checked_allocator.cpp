// A golden works in float64, and can need many times the memory of the call that it checks.
#include <c10/core/CPUAllocator.h>

#include <stdexcept>

#include "mki/host_memory.h"

namespace Mki::Test {
namespace {

class CheckedAllocator final : public c10::Allocator {
public:
    c10::DataPtr allocate(size_t bytes) override
    {
        if (const Status status = CheckHostMemory(static_cast<double>(bytes)); !status.Ok()) {
            throw std::runtime_error(status.Message());
        }
        return usual->allocate(bytes);
    }
    c10::DeleterFnPtr raw_deleter() const override { return usual->raw_deleter(); }
    void copy_data(void *to, const void *from, size_t bytes) const override { usual->copy_data(to, from, bytes); }

    c10::Allocator *const usual = c10::GetCPUAllocator();
};

} // namespace

// Baselines are timed without the check.
extern "C" void MkiCheckGoldenMemory(bool isChecked)
{
    static CheckedAllocator checked;
    c10::SetCPUAllocator(isChecked ? &checked : checked.usual);
}

} // namespace Mki::Test
