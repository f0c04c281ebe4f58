// `mki._core`. Its types are in mki/_core.pyi.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "asdops/plugin.h"
#include "asdops/registry.h"
#include "bindings/common/json_program.h"
#include "bindings/python/function.h"
#include "bindings/python/helpers.h"
#include "bindings/python/launch.h"
#include "bindings/python/program.h"
#include "bindings/python/values.h"
#include "mki/version.h"
#include "op_desc/tuning.h"

namespace Mki::Python {
namespace {

using Bindings::Call, Bindings::Plan;

Call CallByName(nb::handle name)
{
    const Operation &operation = *Unwrap(FindOperation(ToText(name, "the operation")));
    return NewCall(operation, Any(*operation.GetSpec().param));
}

nb::object Run(nb::handle operation, const nb::args &inputs, const nb::kwargs &keywords)
{
    Call call = CallByName(operation);
    const Arguments arguments(call, Use::RUN, inputs, keywords);
    return CompleteAndLaunch(call, arguments);
}

nb::tuple OutputsOf(const Call &call)
{
    nb::list descs;
    for (const Tensor &output : call.GetLaunch().GetOutTensors()) {
        descs.append(TensorDesc(output.desc));
    }
    return nb::tuple(descs);
}

nb::tuple InferOutputs(nb::handle operation, const nb::args &inputs, const nb::kwargs &keywords)
{
    Call call = CallByName(operation);
    const Arguments arguments(call, Use::PLAN, inputs, keywords);
    Check(call.Complete(arguments.GetTarget()));
    return OutputsOf(call);
}

TensorDesc Describe(nb::handle array)
{
    Tensor tensor;
    Check(Bindings::ReadTensor(ArrayKind::Of(array).View(array, {}).tensor, tensor), ErrorCode::UNSUPPORTED);
    return tensor.desc;
}

Plan MakePlan(nb::handle operation, const nb::args &inputs, const nb::kwargs &keywords)
{
    Call call = CallByName(operation);
    const Arguments arguments(call, Use::PLAN, inputs, keywords);
    Plan plan = Unwrap(call.MakePlan(arguments.GetTarget()));
    plan.lacksSeed = arguments.LacksSeed();
    return plan;
}

nb::object RunPlan(const Plan &plan, const nb::args &inputs, const nb::kwargs &keywords)
{
    Call call;
    call.StartLike(plan);
    const Arguments arguments(call, Use::RUN_PLAN, inputs, keywords);
    call.CompleteLike(plan);
    if (plan.lacksSeed && plan.kernel->IsPlannedFor(call.GetLaunch())) {
        return LaunchWithFreshSeed(call, arguments);
    }
    return Launch(call, arguments, plan.kernel.get());
}

std::string Explain(nb::handle operation, const nb::args &inputs, const nb::kwargs &keywords)
{
    Call call = CallByName(operation);
    const Arguments arguments(call, Use::PLAN, inputs, keywords);
    // An absent GPU is a reason that the explanation gives, but a name that means nothing is a mistake.
    if (const Status target = Bindings::TargetNamed(arguments.GetTarget()).GetStatus();
        target.Code() != ErrorCode::DEVICE_ERROR) {
        Check(target.At("target"));
    }
    return call.Explain(arguments.GetTarget());
}

void SynchronizeArray(nb::handle array, nb::handle stream)
{
    const ArrayKind kind = ArrayKind::Of(array);
    const Device device = kind.DeviceOf(array);
    Synchronize(device, ToStream(stream).value_or(kind.CurrentStream(device)));
}

void InitDesc(TensorDesc *self, nb::handle dtype, nb::handle shape, nb::handle strides,
              const std::optional<std::string> &format, int32_t groupSize)
{
    const FieldInfo field = {.name = "dtype", .kind = FieldKind::ENUM, .enumerators = MkiEnumerators(TensorDType())};
    const FieldValue number = Unwrap(field.Coerce(ToFieldValue(dtype, field.name)));
    TensorDesc desc = {.dtype = static_cast<TensorDType>(std::get<int64_t>(number)),
                       .dims = ToDims(shape, "shape"),
                       .strides = strides.is_none() ? Dims() : ToDims(strides, "strides")};
    desc.format =
        format ? Unwrap(FindFormat(*format,
                                   FormatsWhere([](const FormatInfo &info) { return info.encoding.codeBits != 0; })))
               : desc.format;
    desc.groupSize = groupSize != 0 ? groupSize : InfoOf(desc.format).gguf.weights;
    Check(desc.Validate());
    // Spelt as that of an array would be, so that the array fits a plan that was made for it.
    Tensor tensor;
    Check(Bindings::ReadTensor(Bindings::ToDlTensor(desc, {}), tensor));
    new (self) TensorDesc(tensor.desc);
}

void BindTensors(nb::module_ &module)
{
    nb::class_<TensorDesc>(module, "TensorDesc", "A dtype and a layout, which stand for an array in plan and explain.",
                           nb::is_final())
        .def("__init__", InitDesc, nb::arg("dtype"), nb::arg("shape"), nb::arg("strides") = nb::none(), nb::kw_only(),
             nb::arg("format") = nb::none(), nb::arg("group_size") = 0)
        .def_prop_ro("dtype", [](const TensorDesc &desc) { return ToString(desc.dtype); })
        .def_prop_ro("shape", [](const TensorDesc &desc) { return ToTuple(desc.dims); })
        .def_prop_ro("strides", [](const TensorDesc &desc) { return ToTuple(desc.Strides()); })
        .def_prop_ro("format", [](const TensorDesc &desc) { return std::string(InfoOf(desc.format).name); })
        .def_prop_ro("group_size", [](const TensorDesc &desc) { return desc.groupSize; })
        .def_prop_ro("nbytes", &TensorDesc::ByteSize)
        .def("__repr__", [](const TensorDesc &desc) { return StrCat("<mki.TensorDesc ", desc, ">"); });

    nb::class_<PackedWeight>(module, "PackedWeight", "The output of PackWeight or ImportWeight.", nb::is_final(),
                             nb::dynamic_attr())
        .def_prop_ro("desc", [](const PackedWeight &weight) { return weight.tensor.desc; })
        .def_prop_ro("device", [](const PackedWeight &weight) { return ToString(weight.device); })
        .def("__repr__", [](const PackedWeight &weight) {
            return StrCat("<mki.PackedWeight ", weight.tensor.desc, " on ", weight.device, ">");
        });
}

void BindPlan(nb::module_ &module)
{
    nb::class_<Plan>(module, "Plan", "A kernel that is planned for one call and one set of shapes.", nb::is_final())
        .def("__call__", RunPlan, "Runs it on inputs like those that it was planned for.")
        .def_prop_ro("kernel", [](const Plan &plan) { return plan.kernel->GetName(); })
        .def_prop_ro("device", [](const Plan &plan) { return ToString(plan.call.GetDevice()); })
        .def_prop_ro("outputs", [](const Plan &plan) { return OutputsOf(plan.call); })
        .def_prop_ro("scratch_bytes", [](const Plan &plan) { return plan.kernel->GetKernelInfo().GetScratchBytes(); })
        .def("__repr__", [](const Plan &plan) {
            return StrCat("<mki.Plan ", plan.kernel->GetName(), " on ", plan.call.GetDevice(), ">");
        });
}

void Bind(nb::module_ &module)
{
    helpers.Load();
    nb::set_leak_warnings(false); // a plan that lives until exit is no leak
    BindTensors(module);
    BindPlan(module);
    BindFunction(module);
    BindProgram(module);
    BindRecorder(module);
    module.attr("__version__") = std::string(Version());
    module.def("run", Run, "Runs an operation by name, and returns its output or a tuple of them.");
    module.def("plan", MakePlan, "Selects and plans a kernel once, for many runs on the same shapes.");
    module.def("synchronize", SynchronizeArray, nb::arg("array"), nb::kw_only(), nb::arg("stream") = nb::none(),
               "Waits for this thread's calls on the array's GPU, and raises any error found in tensor data.");
    module.def("explain_json", Explain);
    module.def("infer_outputs", InferOutputs);
    module.def("describe", Describe);
    module.def("packed_desc", FromPacking);
    module.def("packed_weight_in", PackedWeightIn);
    module.def("load_tuning_file",
               [](const nb::bytes &file) { Check(LoadTuning(std::string(file.c_str(), file.size()))); });
    module.def("operation_name",
               [](const std::string &name) { return std::string(Unwrap(FindOperation(name))->GetName()); });
    module.def("ops_json", Bindings::DescribeOperations);
    module.def("load_plugin_file",
               [](const nb::bytes &file) { Check(LoadPlugin(std::string(file.c_str(), file.size()))); });
}

} // namespace
} // namespace Mki::Python

NB_MODULE(_core, module) { Mki::Python::Bind(module); } // NOLINT: the macro's own names and arguments
