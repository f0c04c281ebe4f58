import pytest
from sample_cases import REFUSED, elewise, product

HUGE = {"dtype": "int64", "dims": [1 << 20, 1 << 20]}


def by_name(rows, key="name"):
    return {row[key]: row for row in rows}


def test_ops_describes_inputs_parameters_and_kernels(mki):
    operations = by_name(mki.json("ops"))
    multinomial = operations["MultinomialOperation"]
    assert multinomial["inputs"] == [{"name": "weights", "optional": False}, {"name": "rng", "optional": True}]
    assert [(param["name"], param["kind"], param["default"]) for param in multinomial["params"]] == [
        ("numSamples", "integer", 1),
        ("randSeed", "integer", 0),
        ("replacement", "bool", True),
    ]
    assert "cpu" in by_name(multinomial["kernels"])["MultinomialKernel"]["devices"]
    dtypes = by_name(operations["FillOperation"]["params"])["dtype"]["enumerators"]
    assert "float16" in dtypes
    assert "half" not in dtypes
    assert mki.json("ops", "multinomial") == [multinomial]


def test_ops_prints_tables(mki):
    assert mki("ops").stdout.splitlines()[-1].startswith(f"{len(mki.json('ops'))} operations, ")
    text = mki("ops", "Multinomial").stdout
    assert text.startswith("MultinomialOperation(weights, rng?)")
    assert "numSamples   integer  1" in text


def test_explain_gives_every_verdict_and_allocates_nothing(mki):
    (row,) = mki.json("explain", mki.write(elewise("less", HUGE, HUGE)))
    assert (row["decidedBy"], row["errorKind"]) == ("order", None)
    assert row["outTensors"] == [{"dtype": "bool", "dims": HUGE["dims"]}]
    assert row["tiling"]
    candidates = row["candidates"]
    assert [each["kernel"] for each in candidates] == list(by_name(mki.json("ops", "Elewise")[0]["kernels"]))
    assert next(each["kernel"] for each in candidates if each["accepted"]) == row["chosen"]
    assert all(bool(each["reason"]) != each["accepted"] for each in candidates)


def test_explain_folds_the_other_functions(mki):
    name = mki.write(product())
    text = mki("explain", name).stdout
    assert "MulF32Kernel@cpu, by order" in text
    assert "AddF32Kernel" not in text
    assert "kernels for other functions, dtypes or formats" in text
    assert len(text.splitlines()) < 12
    everything = mki("explain", name, "--all").stdout
    assert "AddF32Kernel" in everything
    assert "input 0 is float32, needs float16" in everything


def test_explain_groups_refusals_and_says_how_the_work_is_split(mki):
    x = {"dtype": "float16", "dims": [512, 512]}
    text = mki("explain", mki.write({"opName": "Linear", "inTensors": [x, x]}), "--threads", "2").stdout
    assert "cpu.columns: 512 items in 2 tasks" in text
    assert "LinearF16DotsKernel: x has 512 rows, needs at most 16" in text
    assert text.count("it has no cpu implementation") == 1


def test_explain_follows_a_pin_and_reports_a_refusal(mki):
    cases = mki.write(product(kernel="MulF32Kernel"), product(kernel="MulF16Kernel"), REFUSED)
    pinned, refusing, invalid = mki.json("explain", cases, status=1)
    assert (pinned["chosen"], pinned["decidedBy"]) == ("MulF32Kernel", "pin")
    assert (refusing["chosen"], refusing["errorKind"]) == (None, "UNSUPPORTED")
    assert (invalid["errorKind"], invalid["candidates"]) == ("INVALID_ARGUMENT", [])
    expected = mki("explain", mki.write(REFUSED | {"expectError": "INVALID_ARGUMENT"})).stdout
    assert expected.endswith("1 case: 0 planned, 1 refused as expected\n")


def test_explain_plans_for_the_threads_that_it_is_given(mki):
    name = mki.write(elewise("neg", {"dtype": "float32", "dims": [1 << 20]}))
    one, eight = (mki.json("explain", name, "--threads", threads)[0]["tiling"] for threads in ["1", "8"])
    assert one != eight


@pytest.mark.parametrize("target", ["a100", "H100"])
def test_explain_plans_for_an_absent_gpu(mki, target):
    name = mki.write(elewise("mul", HUGE, HUGE))
    if "cuda" not in mki.json("ops", "Elewise")[0]["devices"]:
        assert "no cuda implementation" in mki.json("explain", name, "--target", target, status=1)[0]["message"]
        return
    (row,) = mki.json("explain", name, "--target", target)
    tiling = {key.split(".")[-1]: value for key, value in row["tiling"].items()}
    assert row["device"] == "cuda:0"
    assert tiling["grid"] > 0
    assert tiling["block"] in range(32, 1025, 32)
    assert (tiling["sharedBytes"], row["scratchBytes"]) == (0, 0)
