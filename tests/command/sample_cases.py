"""Small cases whose results can be worked out by hand."""


def tensor(data, dtype="float32"):
    return {"dtype": dtype, "dims": [len(data)], "data": data}


def elewise(function, *inputs, **keys):
    return {"opName": "Elewise", "specificParam": {"elewiseType": function}, "inTensors": inputs} | keys


def product(**keys):
    return elewise("mul", tensor([1, 2, 3]), tensor([4, 5, 6]), name="product") | keys


RIGHT = product(name="right", outTensors=[tensor([4, 10, 18])])
WRONG = product(name="wrong", outTensors=[tensor([4, 10.5, 28])])
REFUSED = elewise("mul", tensor([1, 2, 3]), tensor([4, 5]), name="refused")
BAD_INDEX = {"name": "bad index", "opName": "Gather", "inTensors": [tensor([7, 8]), tensor([1, 2], "int32")]}
