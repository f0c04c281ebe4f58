#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "asdops/registry.h"
#include "mki/export.h"
#include "test_utils/golden.h"
#include "test_utils/guarded_run.h"

namespace Mki::Test {

/// Launches a kernel under guard, on random or given inputs, and checks its outputs. Settings hold for every later run.
///
///     MkiOpTest test;
///     test.FloatRand(-250, 250);
///     Status status = test.Run({"ElewiseOperation", param}, {descOfA, descOfB});
class MKI_API MkiOpTest {
public:
    /// The range of random floats. The default is −1 to 1.
    MkiOpTest &FloatRand(double low, double high) { return Set(floatRange_, {low, high}); }
    /// The range of random integers, with both ends, and clamped to each dtype. The default is 0 to 100.
    /// Bools are always true or false with equal odds.
    MkiOpTest &IntRand(int64_t low, int64_t high) { return Set(intRange_, {low, high}); }
    /// Every run starts from this seed. The default is 0.
    MkiOpTest &Seed(uint64_t seed) { return Set(seed_, seed); }
    /// Random inputs start this many elements past an aligned address.
    MkiOpTest &InputOffset(int64_t elements) { return Set(inputOffset_, elements); }
    /// Strides, misalignment and in-place pairs of the outputs.
    MkiOpTest &Outputs(OutputLayout layout) { return Set(layout_, std::move(layout)); }
    /// The default is this CPU.
    MkiOpTest &On(const Target &target) { return Set(target_, target); }
    /// Runs this kernel or fails. Empty leaves the choice to the operation.
    MkiOpTest &Pin(std::string kernelName) { return Set(pin_, std::move(kernelName)); }
    /// Replaces the operation's LibTorch golden.
    MkiOpTest &Golden(GoldenFunction golden) { return Set(golden_, std::move(golden)); }
    MkiOpTest &Tolerate(const ToleranceOverride &tolerance) { return Set(tolerance_, tolerance); }

    /// Runs on random inputs. It returns the first of these that there is: the refusal of the call, a write out of
    /// bounds, the golden's failure, the error that the kernel found in tensor data.
    Status Run(const UtOpDesc &opDesc, const SVector<TensorDesc> &inTensorDescs);
    /// The same on the given host tensors, which stay unchanged.
    Status RunOn(const UtOpDesc &opDesc, const SVector<Tensor> &inTensors);

    /// The kernel and the outputs of the last run.
    const GuardedResult &LastRun() const { return lastRun_; }

private:
    template <class T> MkiOpTest &Set(T &setting, T value)
    {
        setting = std::move(value);
        return *this;
    }

    std::pair<double, double> floatRange_ = {-1, 1};
    std::pair<int64_t, int64_t> intRange_ = {0, 100};
    uint64_t seed_ = 0;
    int64_t inputOffset_ = 0;
    OutputLayout layout_;
    Target target_ = Target::Cpu();
    std::string pin_;
    GoldenFunction golden_;
    ToleranceOverride tolerance_;
    GuardedResult lastRun_;
};

} // namespace Mki::Test
