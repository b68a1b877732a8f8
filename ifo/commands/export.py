"""`ifo export`"""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ifo.policy import Policy
from ifo.results import Result, output_file
from ifo.run import Run
from ifo.storage import write_bytes

OPSET, IR_VERSION = 13, 7  # old enough for any runtime in use


def export(run: str | PathLike[str], out: str | PathLike[str] | None = None) -> Result:
    """Write the deterministic policy as an ONNX model. docs/commands.md has its inputs."""
    policy = Run(Path(run)).policy()
    path = output_file(out, Path(run) / "policy.onnx", (".onnx",))
    model = _model(policy)
    onnx.checker.check_model(model, full_check=True)
    write_bytes(path, model.SerializeToString())
    return Result(out=str(path), inputs=[value.name for value in model.graph.input])


def _model(policy: Policy) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def apply(operator: str, *operands: Any, **attributes: Any) -> str:
        """Adds a node whose operands are names, or arrays to be stored. Returns the name of its result."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                array = np.asarray(operand)
                stored = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
                constants.append(numpy_helper.from_array(stored, f"constant{len(constants)}"))
            names.append(operand if isinstance(operand, str) else constants[-1].name)
        nodes.append(helper.make_node(operator, names, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    context, columns = policy.context, ["observation"]
    inputs = [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", policy.observation_size])]
    if context.modes > 1:
        inputs.append(helper.make_tensor_value_info("mode", TensorProto.INT64, ["batch"]))
        columns.append(apply("Gather", np.eye(context.modes), "mode"))
    if context.clock_steps:
        inputs.append(helper.make_tensor_value_info("step", TensorProto.INT64, ["batch"]))
        clock = apply("Div", apply("Cast", "step", to=TensorProto.FLOAT), float(context.clock_steps))
        columns.append(apply("Unsqueeze", apply("Min", clock, 1.0), [1]))
    hidden = apply("Concat", *columns, axis=1)
    for layer, (weight, bias) in enumerate(zip(policy.weights, policy.biases, strict=True)):
        hidden = apply("Gemm", apply("Tanh", hidden) if layer else hidden, weight, bias)
    if policy.discrete:
        apply("Add", apply("ArgMax", hidden, axis=1, keepdims=0), policy.low[0])
        action = helper.make_tensor_value_info("action", TensorProto.INT64, ["batch"])
    else:
        scaled = apply("Mul", apply("Clip", hidden, -1.0, 1.0), (policy.high - policy.low) / 2)
        apply("Add", scaled, (policy.high + policy.low) / 2)
        action = helper.make_tensor_value_info("action", TensorProto.FLOAT, ["batch", len(policy.low)])
    nodes[-1].output[0] = "action"
    graph = helper.make_graph(nodes, "policy", inputs, [action], constants)
    return helper.make_model(
        graph, producer_name="ifo", opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
