#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "asdops/plugin.h"
#include "bindings/c/boundary.h"
#include "bindings/c/context.h"
#include "mki/version.h"
#include "op_desc/param_json.h"

using Mki::Status;
using Mki::Bindings::Call, Mki::Bindings::Cleared, Mki::Bindings::Guard;

struct MkiCall : Call {};
struct MkiPlan : Mki::Bindings::Plan {
    explicit MkiPlan(Plan made) : Plan(std::move(made))
    {
        for (const Mki::Tensor &output : call.GetLaunch().GetOutTensors()) {
            outputs.push_back(output.desc);
            outputs.back().strides = output.desc.Strides();
        }
    }

    std::vector<Mki::TensorDesc> outputs; // with their strides written out, as DLPack wants since 1.2
};
namespace {

Status SetTensors(Call &call, bool areOutputs, const DLTensor *tensors, size_t count)
{
    if (tensors == nullptr && count != 0) {
        return Mki::InvalidArgument(call.GetOperation().GetName(), areOutputs ? ": outputs" : ": inputs",
                                    " is null, but its count is ", count);
    }
    for (size_t i = 0; i < count; ++i) {
        const DLTensor &tensor = tensors[i];
        if (tensor.data == nullptr && tensor.ndim == 0 && tensor.dtype.bits == 0) {
            call.TensorAt({areOutputs, i}) = {};
        } else {
            MKI_RETURN_IF_ERROR(call.Set({areOutputs, i}, tensor));
        }
    }
    return {};
}

Status SetTensors(Call &call, const DLTensor *inputs, size_t inputCount, const DLTensor *outputs, size_t outputCount)
{
    MKI_RETURN_IF_ERROR(SetTensors(call, false, inputs, inputCount));
    return SetTensors(call, true, outputs, outputCount);
}

Status GiveText(const std::string &text, char **result)
{
    *result = new char[text.size() + 1];
    std::copy_n(text.c_str(), text.size() + 1, *result);
    return {};
}

template <class T> Status Give(T value, T *result)
{
    *result = value;
    return {};
}

} // namespace

int32_t MkiGetApiVersion() { return MKI_API_VERSION; }

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal
const char *MkiGetVersion() { return Mki::Version().data(); }

MkiStatus MkiListOperations(char **json)
{
    return Guard(__func__, {{"json", Cleared(json)}},
                 [&] { return GiveText(Mki::Bindings::DescribeOperations(), json); });
}

void MkiFreeText(char *text) { delete[] text; }

MkiStatus MkiLoadPlugin(const char *file)
{
    return Guard(__func__, {{"file", file}}, [&] { return Mki::LoadPlugin(file); });
}

MkiStatus MkiCreateCall(const char *operation, const char *paramJson, MkiCall **call)
{
    return Guard(__func__, {{"operation", operation}, {"call", Cleared(call)}}, [&]() -> Status {
        MKI_ASSIGN_OR_RETURN(const Mki::Operation *found, Mki::FindOperation(operation));
        MKI_ASSIGN_OR_RETURN(const Mki::Any param,
                             Mki::ParseParam(*found->GetSpec().param, paramJson != nullptr ? paramJson : "{}"));
        return Give(new MkiCall{{*found, param}}, call);
    });
}

void MkiDestroyCall(MkiCall *call) { delete call; }

MkiStatus MkiPinKernel(MkiCall *call, const char *kernel)
{
    return Guard(__func__, {{"call", call}, {"kernel", kernel}}, [&] { return call->Pin(kernel); });
}

MkiStatus MkiRequirePromise(MkiCall *call, const char *promise)
{
    return Guard(__func__, {{"call", call}, {"promise", promise}}, [&] { return call->Require(promise); });
}

MkiStatus MkiSetThreads(MkiCall *call, int32_t threads)
{
    return Guard(__func__, {{"call", call}}, [&] { return call->SetThreads(int64_t{threads}); });
}

MkiStatus MkiSetTile(MkiCall *call, const int64_t *extents, size_t rank)
{
    return Guard(__func__, {{"call", call}}, [&]() -> Status {
        if (extents == nullptr && rank != 0) {
            return Mki::InvalidArgument("MkiSetTile: extents is null");
        }
        call->GetLaunch().SetTile({extents, extents + rank});
        return {};
    });
}

MkiStatus MkiCreatePlan(const MkiCall *call, const DLTensor *inputs, size_t inputCount, const DLTensor *outputs,
                        size_t outputCount, MkiPlan **plan)
{
    return Guard(__func__, {{"call", call}, {"plan", Cleared(plan)}}, [&]() -> Status {
        MkiCall shaped = *call;
        MKI_RETURN_IF_ERROR(SetTensors(shaped, inputs, inputCount, outputs, outputCount));
        MKI_ASSIGN_OR_RETURN(Mki::Bindings::Plan made, shaped.MakePlan());
        return Give(new MkiPlan(std::move(made)), plan);
    });
}

void MkiDestroyPlan(MkiPlan *plan) { delete plan; }

MkiStatus MkiExplain(const MkiCall *call, const DLTensor *inputs, size_t inputCount, const DLTensor *outputs,
                     size_t outputCount, const char *target, char **json)
{
    return Guard(__func__, {{"call", call}, {"json", Cleared(json)}}, [&]() -> Status {
        MkiCall shaped = *call;
        MKI_RETURN_IF_ERROR(SetTensors(shaped, inputs, inputCount, outputs, outputCount));
        return GiveText(shaped.Explain(target != nullptr ? target : ""), json);
    });
}

MkiStatus MkiGetKernelName(const MkiPlan *plan, const char **name)
{
    return Guard(__func__, {{"plan", plan}, {"name", Cleared(name)}},
                 [&] { return Give(plan->kernel->GetName().c_str(), name); });
}

MkiStatus MkiGetScratchBytes(const MkiPlan *plan, size_t *bytes)
{
    return Guard(__func__, {{"plan", plan}, {"bytes", bytes}},
                 [&] { return Give(plan->kernel->GetKernelInfo().GetScratchBytes(), bytes); });
}

MkiStatus MkiGetOutputCount(const MkiPlan *plan, size_t *count)
{
    return Guard(__func__, {{"plan", plan}, {"count", count}},
                 [&] { return Give(plan->call.GetLaunch().GetOutTensorCount(), count); });
}

MkiStatus MkiGetOutput(const MkiPlan *plan, size_t index, DLTensor *tensor, size_t *bytes)
{
    return Guard(__func__, {{"plan", plan}, {"tensor", tensor}, {"bytes", bytes}}, [&]() -> Status {
        const Mki::LaunchParam &launch = plan->call.GetLaunch();
        if (index >= launch.GetOutTensorCount()) {
            return Mki::InvalidArgument("MkiGetOutput: index is ", index, ", but the plan has ",
                                        launch.GetOutTensorCount(), " outputs");
        }
        *tensor = Mki::Bindings::ToDlTensor(plan->outputs[index], plan->call.GetDevice());
        return Give(launch.GetOutDesc(index).ByteSize(), bytes);
    });
}

MkiStatus MkiCreateContext(DLDevice device, void *stream, MkiContext **context)
{
    return Guard(__func__, {{"context", Cleared(context)}}, [&]() -> Status {
        MKI_ASSIGN_OR_RETURN(const Mki::Device place, Mki::Bindings::ToDevice(device));
        MKI_ASSIGN_OR_RETURN(auto queue, Mki::Bindings::Queue::Create(place, stream));
        return Give(new MkiContext{std::move(queue)}, context);
    });
}

MkiStatus MkiCreateMpiContext(int communicator, MkiContext **context)
{
    return Guard(__func__, {{"context", Cleared(context)}}, [&]() -> Status {
        MKI_ASSIGN_OR_RETURN(Mki::Communicator ranks, Mki::Communicator::WrapMpi(communicator));
        MKI_ASSIGN_OR_RETURN(auto queue, Mki::Bindings::Queue::Create({}, nullptr, std::move(ranks)));
        return Give(new MkiContext{std::move(queue)}, context);
    });
}

void MkiDestroyContext(MkiContext *context) { delete context; }

MkiStatus MkiReserveScratch(MkiContext *context, size_t bytes)
{
    return Guard(__func__, {{"context", context}}, [&] { return context->queue->context.ReserveScratch(bytes); });
}

MkiStatus MkiUseScratch(MkiContext *context, void *scratch, size_t bytes)
{
    return Guard(__func__, {{"context", context}}, [&] {
        context->queue->context.UseScratch({static_cast<std::byte *>(scratch), scratch != nullptr ? bytes : 0});
        return Status();
    });
}

MkiStatus MkiRun(MkiContext *context, const MkiPlan *plan, const DLTensor *inputs, size_t inputCount,
                 const DLTensor *outputs, size_t outputCount)
{
    return Guard(__func__, {{"context", context}, {"plan", plan}}, [&]() -> Status {
        Call &call = context->call;
        call.StartLike(*plan);
        MKI_RETURN_IF_ERROR(SetTensors(call, inputs, inputCount, outputs, outputCount));
        call.CompleteLike(*plan);
        return context->queue->context.Run(*plan->kernel, call.GetLaunch());
    });
}

MkiStatus MkiSynchronize(MkiContext *context)
{
    return Guard(__func__, {{"context", context}}, [&] { return context->queue->context.Synchronize(); });
}
