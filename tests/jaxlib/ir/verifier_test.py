import numpy as np
import pytest

from jaxlib.ir import verifier
from jaxlib.ir.builder import Builder
from jaxlib.ir.errors import IrError
from jaxlib.ir.graph import Value
from jaxlib.ir.types import TensorType

SCALAR = TensorType((), np.float32)


def scalar_region(body):
    builder = Builder("inner.py:1")
    return builder.region(
        [body(builder, builder.parameter(SCALAR), builder.parameter(SCALAR))]
    )


@pytest.fixture
def module():
    """The sum of `-x`, with the ops negate, constant and reduce."""
    builder = Builder("model.py:1")
    negated = builder.op("negate", builder.parameter(TensorType((3,), np.float32)))
    builder.location = "model.py:2"
    add = scalar_region(lambda b, x, y: b.op("add", x, y))
    zero = builder.constant(np.float32(0))
    module = builder.module(
        "total", [builder.op("reduce", negated, zero, regions=[add], dimensions=[0])]
    )
    verifier.verify(module)
    return module


def assert_refused(module, message):
    with pytest.raises(IrError) as caught:
        verifier.verify(module)
    assert str(caught.value) == f"in module 'total': {message}"


def test_use_before_definition(module):
    module.body.ops = module.body.ops[::-1]
    assert_refused(
        module, "reduce at model.py:2: operand 0 is used before it is defined"
    )


def test_an_op_that_uses_its_own_result(module):
    negate = module.body.ops[0]
    negate.operands = negate.results
    assert_refused(
        module, "negate at model.py:1: operand 0 is used before it is defined"
    )


def test_undefined_result(module):
    module.body.results = (Value(SCALAR),)
    assert_refused(module, "the region's result 0 is used before it is defined")


def test_second_definition(module):
    module.body.ops += module.body.ops[:1]
    assert_refused(module, "negate at model.py:1: result 0 is defined more than once")


def test_repeated_parameter(module):
    module.body.parameters *= 2
    assert_refused(module, "parameter 1 is defined more than once")


def test_capture(module):
    _, constant, reduce = module.body.ops
    reduce.regions[0].ops[0].operands = constant.results * 2
    assert_refused(
        module,
        "reduce at model.py:2: add at inner.py:1: "
        "operand 0 belongs to another region, and regions capture nothing",
    )


def test_escape(module):
    module.body.results = module.body.ops[2].regions[0].results
    assert_refused(
        module,
        "the region's result 0 belongs to another region, and regions capture nothing",
    )


def test_wrong_result_type(module):
    module.body.ops[0].result.type = SCALAR
    assert_refused(
        module,
        "negate at model.py:1: declares the results (float32[]), but gives "
        "(float32[3])",
    )


def test_attribute_in_another_form(module):
    module.body.ops[2].attributes["dimensions"] = [0]
    assert_refused(
        module,
        "reduce at model.py:2: attribute dimensions is a list, but must be a tuple",
    )


def test_unknown_op(module):
    module.body.ops[0].name = "neg"
    assert_refused(module, "neg at model.py:1: the IR has no op of this name")


def test_region_that_contains_itself(module):
    reduce = module.body.ops[2]
    reduce.regions = (module.body,)
    assert_refused(
        module, "reduce at model.py:2: parameter 0 is defined more than once"
    )


def nested(depth):
    """Each level uses the next one twice, so visiting every use would never end."""
    region = scalar_region(lambda b, x, y: x)
    for _ in range(depth):

        def body(b, x, y, inner=region):
            x = b.op("reduce", x, y, regions=[inner], dimensions=[])
            return b.op("reduce", x, y, regions=[inner], dimensions=[])

        region = scalar_region(body)
    return region


def test_depth_limit(module):
    module.body = nested(verifier.MAX_REGION_DEPTH)
    verifier.verify(module)
    module.body = nested(verifier.MAX_REGION_DEPTH + 1)
    with pytest.raises(IrError, match="nest more than 64 deep"):
        verifier.verify(module)
