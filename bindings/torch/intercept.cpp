// A cache in front of `mki.torch`'s Python kernels, which spares a repeated call the way through the interpreter. It
// knows none of PyTorch's conventions: Python answers the first call of each kind, and says what it did.
// `mki/torch/_native.py` compiles this file against the user's PyTorch.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <algorithm>
#include <unordered_map>

#include "bindings/torch/replay.h"

namespace Mki::Torch::Detail {
namespace {

constexpr c10::DispatchKey kKey = c10::DispatchKey::TESTING_ONLY_GenericMode;
constexpr c10::DispatchKey kPythonKey = c10::DispatchKey::TESTING_ONLY_GenericWrapper;
constexpr c10::DispatchKeySet kOurKeys({kKey, kPythonKey});
constexpr size_t kMaxAnswers = 4096;

// Null for calls that are declined.
using Answer = std::shared_ptr<const Replay>;

struct Counts {
    uint64_t handled = 0;
    uint64_t declined = 0;
};

struct ThreadState {
    std::unordered_map<std::string, Answer> answers; // by signature
    std::unordered_map<const std::string *, Counts> counts;
    std::optional<Answer> latest; // from Python
    std::string signature;        // reused, so that a call does not allocate it
    std::string report;
};

thread_local ThreadState state;

// All that Python's answer may depend on, as bytes, and the tensors that a replay needs.
class Signer {
public:
    explicit Signer(std::string &signature) : signature_(signature) { signature_.clear(); }

    template <class... T> bool Put(const T &...values)
    {
        (signature_.append(reinterpret_cast<const char *>(&values), sizeof(values)), ...); // NOLINT(*-sizeof-*)
        return true;
    }

    // False if Python has to see this call, whatever it said before.
    bool Add(const c10::IValue &value)
    {
        if (value.isTensor()) {
            return AddTensor(value.toTensor());
        }
        if (value.isList()) {
            return Put('[', value.toListRef().size()) &&
                   std::ranges::all_of(value.toListRef(), [this](const c10::IValue &each) { return Add(each); });
        }
        if (value.isString()) {
            Put('"', value.toStringRef().size());
            signature_ += value.toStringRef();
            return true;
        }
        return (value.isNone() && Put('-')) || (value.isInt() && Put('i', value.toInt())) ||
               (value.isDouble() && Put('d', value.toDouble())) || (value.isBool() && Put('b', value.toBool())) ||
               (value.isDevice() && Put('@', value.toDevice().type(), value.toDevice().index()));
    }

    c10::SmallVector<const at::Tensor *, 4> tensors;
    bool needsGradient = false;

private:
    bool AddTensor(const at::Tensor &tensor)
    {
        if (!tensor.defined()) {
            return Put('-');
        }
        needsGradient = tensor.requires_grad() && c10::GradMode::is_enabled();
        if (needsGradient || !tensor.is_cpu() || tensor.layout() != at::kStrided || tensor.is_nested() ||
            tensor.key_set().has(c10::DispatchKey::Python) || !tensor.has_storage() || tensor._fw_grad(0).defined()) {
            return false;
        }
        if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) { // Python sees a number
            Put('#', tensor.scalar_type());
            signature_.append(static_cast<const char *>(tensor.const_data_ptr()), tensor.itemsize());
            return true;
        }
        Put('t', tensor.scalar_type(), tensor.key_set().raw_repr(), tensor.dim());
        for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
            Put(tensor.sizes()[axis], tensor.strides()[axis]);
        }
        tensors.push_back(&tensor);
        return true;
    }

    std::string &signature_;
};

// Replaces the arguments on the stack by the results, if it succeeds.
bool TryReplay(const Replay &replay, c10::ArrayRef<const at::Tensor *> tensors, c10::DispatchKeySet keys,
               size_t argumentCount, torch::jit::Stack &stack)
{
    c10::SmallVector<void *, 8> memory;
    for (const at::Tensor *tensor : tensors) {
        memory.push_back(const_cast<void *>(tensor->const_data_ptr()));
    }
    c10::SmallVector<at::Tensor, 2> results;
    for (const Replay::Output &output : replay.outputs) {
        results.emplace_back(at::detail::empty_strided_cpu(output.sizes, output.strides,
                                                           static_cast<c10::ScalarType>(output.scalarType)));
        memory.push_back(results.back().mutable_data_ptr());
    }
    const bool isInPlace = results.empty();
    if (isInPlace) {
        memory[0] = results.emplace_back(*tensors[0]).mutable_data_ptr();
    }
    if (!replay.Run({memory.data(), memory.size()})) {
        return false;
    }
    if (isInPlace && keys.has(c10::DispatchKey::ADInplaceOrView)) {
        results[0].unsafeGetTensorImpl()->bump_version();
    }
    torch::jit::drop(stack, argumentCount);
    for (at::Tensor &result : results) {
        stack.emplace_back(std::move(result));
    }
    return true;
}

void Decline(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack)
{
    ++state.counts[&op.operator_name().name].declined;
    const c10::impl::ExcludeDispatchKeyGuard guard(kOurKeys);
    op.redispatchBoxed(keys - kOurKeys, stack);
}

void Serve(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack)
{
    ThreadState &thread = state;
    const size_t argumentCount = op.schema().arguments().size();
    Signer signer(thread.signature);
    signer.Put(&op.operator_name(), keys.raw_repr(), at::get_num_threads(), c10::get_default_dtype_as_scalartype(),
               at::globalContext().userEnabledFlashSDP());
    const bool isSigned = std::ranges::all_of(torch::jit::last(*stack, argumentCount),
                                              [&](const c10::IValue &argument) { return signer.Add(argument); });

    if (signer.needsGradient) { // as Python would, only sooner
        Decline(op, keys, stack);
        return;
    }
    if (const auto known = thread.answers.find(thread.signature); isSigned && known != thread.answers.end()) {
        if (known->second == nullptr || !TryReplay(*known->second, signer.tensors, keys, argumentCount, *stack)) {
            Decline(op, keys, stack);
        } else {
            ++thread.counts[&op.operator_name().name].handled;
        }
        return;
    }

    std::string signature = thread.signature; // Python may call operators in turn
    thread.latest.reset();
    op.redispatchBoxed(keys - c10::DispatchKeySet(kKey), stack);
    if (std::optional<Answer> answer = std::exchange(thread.latest, {}); isSigned && answer) {
        if (thread.answers.size() >= kMaxAnswers) {
            thread.answers.clear();
        }
        thread.answers.emplace(std::move(signature), *std::move(answer));
    }
}

} // namespace

#pragma GCC visibility push(default)

extern "C" void MkiIntercept(const char *qualifiedName, bool hasRule)
{
    // Never destroyed, like the Python kernels that it stands before.
    static auto &library = *new torch::Library(torch::Library::IMPL, "aten", kKey, __FILE__, __LINE__);
    library.impl(qualifiedName, hasRule ? torch::CppFunction::makeFromBoxedFunction<Serve>()
                                        : torch::CppFunction::makeFromBoxedFunction<Decline>());
}

/// Python's answer to the call in progress, and to all like it. Null declines them.
extern "C" void MkiRemember(const void *answer)
{
    state.latest = answer != nullptr ? *static_cast<const Answer *>(answer) : nullptr;
}

/// A line of `name handled declined` for each operator that this thread has called since the last time.
extern "C" const char *MkiTakeCounts()
{
    state.report.clear();
    for (const auto &[name, counts] : std::exchange(state.counts, {})) {
        state.report += c10::str(*name, " ", counts.handled, " ", counts.declined, "\n");
    }
    return state.report.c_str();
}

#pragma GCC visibility pop

} // namespace Mki::Torch::Detail
