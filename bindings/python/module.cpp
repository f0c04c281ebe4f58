// `mki._core`. Its types are in mki/_core.pyi.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <unistd.h>

#include "asdops/plugin.h"
#include "asdops/registry.h"
#include "bindings/python/helpers.h"
#include "bindings/python/launch.h"
#include "bindings/python/values.h"
#include "mki/version.h"

namespace Mki::Python {
namespace {

using Bindings::Call, Bindings::Plan;

Call NewCall(nb::handle name)
{
    thread_local bool followsTorch = false;
    if (!followsTorch && PyDict_Contains(PyImport_GetModuleDict(), helpers.torchName.ptr()) == 1) {
        followsTorch = helpers.followTorchThreads().is(Py_True);
    }
    const Operation &operation = *Unwrap(FindOperation(ToText(name, "the operation")));
    return {operation, Any(*operation.GetSpec().param)};
}

// The seed is a parameter, so each needs a plan of its own, which must not crowd the others out of the cache.
nb::object LaunchWithFreshSeed(Call &call, const Arguments &arguments)
{
    uint32_t seed = 0;
    if (getentropy(&seed, sizeof(seed)) != 0) { // a generator of our own would repeat itself after a `fork`
        Raise(PyExc_RuntimeError, "the system gives no random seed; pass randSeed");
    }
    Any param = call.GetLaunch().GetParam();
    Check(param.SetField(kSeedField, int64_t{seed}));
    call.GetLaunch().SetParam(param);
    return Launch(call, arguments, Unwrap(call.GetOperation().Plan(call.GetLaunch())).get());
}

nb::object Run(nb::handle operation, const nb::args &inputs, const nb::kwargs &keywords)
{
    Call call = NewCall(operation);
    const Arguments arguments(call, Use::RUN, inputs, keywords);
    Check(call.Complete());
    return arguments.LacksSeed() ? LaunchWithFreshSeed(call, arguments) : Launch(call, arguments, nullptr);
}

Plan MakePlan(nb::handle operation, const nb::args &inputs, const nb::kwargs &keywords)
{
    Call call = NewCall(operation);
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
    Call call = NewCall(operation);
    const Arguments arguments(call, Use::PLAN, inputs, keywords);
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

    nb::class_<PackedWeight>(module, "PackedWeight", "The output of PackWeight or ImportWeight.", nb::is_final())
        .def_prop_ro("desc", [](const PackedWeight &weight) { return weight.desc; })
        .def_prop_ro("device", [](const PackedWeight &weight) { return ToString(weight.device); })
        .def("__repr__", [](const PackedWeight &weight) {
            return StrCat("<mki.PackedWeight ", weight.desc, " on ", weight.device, ">");
        });
}

void BindPlan(nb::module_ &module)
{
    const auto outputs = [](const Plan &plan) {
        nb::list descs;
        for (const Tensor &output : plan.call.GetLaunch().GetOutTensors()) {
            descs.append(TensorDesc(output.desc));
        }
        return nb::tuple(descs);
    };
    nb::class_<Plan>(module, "Plan", "A kernel that is planned for one call and one set of shapes.", nb::is_final())
        .def("__call__", RunPlan, "Runs it on inputs like those that it was planned for.")
        .def_prop_ro("kernel", [](const Plan &plan) { return plan.kernel->GetName(); })
        .def_prop_ro("device", [](const Plan &plan) { return ToString(plan.call.GetDevice()); })
        .def_prop_ro("outputs", outputs)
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
    module.attr("__version__") = std::string(Version());
    module.def("run", Run, "Runs an operation by name, and returns its output or a tuple of them.");
    module.def("plan", MakePlan, "Selects and plans a kernel once, for many runs on the same shapes.");
    module.def("synchronize", SynchronizeArray, nb::arg("array"), nb::kw_only(), nb::arg("stream") = nb::none(),
               "Waits for this thread's calls on the array's GPU, and raises any error found in tensor data.");
    module.def("explain_json", Explain);
    module.def("ops_json", Bindings::DescribeOperations);
    module.def("load_plugin_file",
               [](const nb::bytes &file) { Check(LoadPlugin(std::string(file.c_str(), file.size()))); });
}

} // namespace
} // namespace Mki::Python

NB_MODULE(_core, module) { Mki::Python::Bind(module); } // NOLINT: the macro's own names and arguments
