"""A dense layer in which a row's result does not depend on the other rows.

BLAS rounds a row differently with its place in the matrix, so a PFO would change with the batch that its event is in.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from pipeline import kernel

# A tile of the result that fits in the CPU's vector registers.
ROWS, LANES = 8, 16


@intrinsic
def _tile(_: Any, inputs: Any, first_row: Any, block: Any, floor: Any, out: Any, first_column: Any) -> Any:
    """out[rows, columns] = max(inputs[rows] @ block[:-1] + block[-1], floor); rows past the end repeat the last.

    In LLVM's own terms, since Numba has no vector type and would keep these sums in memory.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        inputs, block, out = (context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 2, 4))
        vector, number = ir.VectorType(ir.FloatType(), LANES), ir.IntType(64)
        (count, depth), width = cgutils.unpack_tuple(builder, inputs.shape), builder.extract_value(out.shape, 1)

        def at(array: Any, row: Any, stride: Any, column: Any) -> Any:
            return builder.gep(array.data, [builder.add(builder.mul(row, stride), column)])

        def weights(row: Any) -> Any:
            return builder.load(builder.bitcast(at(block, row, number(LANES), number(0)), vector.as_pointer()), align=4)

        def spread(scalar: Any) -> Any:
            single = builder.insert_element(vector(None), scalar, number(0))
            return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))

        last = builder.sub(count, number(1))
        rows = [builder.add(values[1], number(i)) for i in range(ROWS)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        sums = [cgutils.alloca_once_value(builder, weights(depth)) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            for row, total in zip(rows, sums, strict=True):
                value = spread(builder.load(at(inputs, row, depth, loop.index)))
                product = builder.fmul(value, weights(loop.index), flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        floor = spread(values[3])
        for row, total in zip(rows, map(builder.load, sums), strict=True):
            clipped = builder.select(builder.fcmp_ordered(">", total, floor), total, floor)
            builder.store(clipped, builder.bitcast(at(out, row, width, values[5]), vector.as_pointer()), align=4)

    return types.void(inputs, first_row, block, floor, out, first_column), generate


@kernel
def _apply(inputs: np.ndarray, blocks: np.ndarray, floor: np.float32, out: np.ndarray) -> None:
    for row in range(0, len(inputs), ROWS):
        for block in range(len(blocks)):
            _tile(inputs, row, blocks[block], floor, out, block * LANES)  # type: ignore[call-arg]


class Dense:
    def __init__(self, matrix: np.ndarray) -> None:
        """`matrix` is inputs by outputs, with the bias as one more row."""
        self._inputs, self._outputs = len(matrix) - 1, matrix.shape[1]
        padded = np.pad(matrix, ((0, 0), (0, -self._outputs % LANES)))
        self._blocks = np.ascontiguousarray(padded.reshape(len(matrix), -1, LANES).swapaxes(0, 1), np.float32)

    def __call__(self, inputs: np.ndarray, relu: bool = False) -> np.ndarray:
        """On the last axis."""
        if inputs.shape[-1] != self._inputs:
            raise ValueError(f"a layer of {self._inputs} inputs was given {inputs.shape[-1]}")
        rows = np.ascontiguousarray(inputs, np.float32).reshape(-1, self._inputs)
        out = np.empty((len(rows), len(self._blocks) * LANES), np.float32)
        _apply(rows, self._blocks, np.float32(0 if relu else -np.inf), out)
        return np.ascontiguousarray(out[:, : self._outputs]).reshape(*inputs.shape[:-1], self._outputs)
