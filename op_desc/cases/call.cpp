#include "op_desc/call.h"

#include "mki/stream.h"
#include "op_desc/param_json.h"

namespace Mki {

Result<std::vector<OwnedTensor>> Call(Context &context, std::string_view opName, const Any &param,
                                      const std::vector<Tensor> &inputs)
{
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(opName));
    MKI_ASSIGN_OR_RETURN(const Stream *stream, context.GetStream());
    MKI_ASSIGN_OR_RETURN(const Target target, Target::Of(stream->GetDevice()));
    LaunchParam launch;
    launch.SetTarget(target);
    launch.SetParam(param);
    launch.GetInTensors().assign(inputs.begin(), inputs.end());
    MKI_RETURN_IF_ERROR(operation->InferShape(launch));
    std::vector<OwnedTensor> outputs;
    for (Tensor &output : launch.GetOutTensors()) {
        MKI_ASSIGN_OR_RETURN(Buffer storage, Buffer::Allocate(output.desc.ByteSize(), target.device));
        output = {output.desc, storage.Data(), storage.Size()};
        outputs.push_back({std::move(storage), output});
    }
    MKI_RETURN_IF_ERROR(context.Run(opName, param, inputs, launch.GetOutTensors()));
    return outputs;
}

Result<std::vector<OwnedTensor>> Call(Context &context, std::string_view opName, std::string_view paramJson,
                                      const std::vector<Tensor> &inputs)
{
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(opName));
    MKI_ASSIGN_OR_RETURN(const Any param, ParseParam(*operation->GetSpec().param, paramJson));
    return Call(context, opName, param, inputs);
}

} // namespace Mki
