"""Operators with state, and control flow."""

from ai_edge_litert import schema_py_generated as schema

from tests.cases.table import recipe
from tests.cases.weighted import weights
from tests.oracle import Judge
from tests.oracle.builder import BOOL, FLOAT, INT32, Kind, options

_RELU, _TANH = 1, 4
_RESOURCE = Kind("resource")


def _matrix(draft, rows, columns):
    return weights(draft, (rows, columns), columns, per_axis=False)


def _vector(draft, size):
    return draft.random_constant((size,), FLOAT, -1, 1)


def _state(draft, shape, kind=FLOAT):
    return draft.tensor(shape, kind, isVariable=True)


def _sequence(draft, batch, depth, steps=None):
    """A single step, or a sequence; and the options that say which."""
    fields = {"asymmetricQuantizeInputs": draft.flag()}
    if "SEQUENCE" not in draft.operator:
        return draft.input((batch, depth), draft.kind(2)), fields
    time_major, steps = draft.flag(), steps or draft.integer(1, 4)
    shape = (steps, batch, depth) if time_major else (batch, steps, depth)
    return draft.input(shape, draft.kind(2)), {**fields, "timeMajor": time_major}


def _rnn_operands(draft, batch, depth, units):
    return [
        _matrix(draft, units, depth),
        _matrix(draft, units, units),
        _vector(draft, units),
        _state(draft, (batch, units)),
    ]


@recipe("RNN UNIDIRECTIONAL_SEQUENCE_RNN", "float32 dynamic")
def rnn(draft):
    batch, depth, units = draft.sizes(3, 9)
    source, fields = _sequence(draft, batch, depth)
    table = options(
        "RNN" if draft.operator == "RNN" else "SequenceRNN",
        fusedActivationFunction=draft.seed % 4 + 1,
        **fields,
    )
    draft.emit([source, *_rnn_operands(draft, batch, depth, units)], FLOAT, table)


def _auxiliary(draft, source, time_major, units, count):
    """None, an input for the backward direction, or one with `count` weights for each direction."""
    mode = draft.seed % 3
    # In batch-major order, TFLite's RNN ignores an auxiliary input that has no weights.
    extra = draft.input(source.shape) if mode == 2 or (mode and (count > 1 or time_major)) else None
    return [
        extra,
        *(_matrix(draft, units, source.shape[-1]) if mode == 2 else None for _ in range(2 * count)),
    ]


# TFLite's dynamic-range bidirectional kernels crash, or disagree with its one-way ones, so they judge nothing.
@recipe("BIDIRECTIONAL_SEQUENCE_RNN", "float32", 6)
def two_way_rnn(draft):
    (batch, depth, units), merged = draft.sizes(3, 9), draft.flag()
    source, fields = _sequence(draft, batch, depth)
    inputs = [source, *_rnn_operands(draft, batch, depth, units), *_rnn_operands(draft, batch, depth, units)]
    table = options("BidirectionalSequenceRNN", fusedActivationFunction=_TANH, mergeOutputs=merged, **fields)
    draft.emit(
        [*inputs, *_auxiliary(draft, source, fields["timeMajor"], units, 1)], [FLOAT] * (2 - merged), table
    )


class _LstmParts:
    """Random operands of an LSTM, with or without each of its optional parts."""

    def __init__(self, draft, batch, depth, units, may_couple=True):
        self.draft, self.units, self.is_integer = draft, units, draft.type == "int8"
        self.coupled, has_peepholes, has_projection = may_couple and draft.flag(), draft.flag(), draft.flag()
        # TFLite's integer peepholes and its bidirectional layer take the projection's width for the cell's.
        is_square = not has_projection or (has_peepholes and self.is_integer) or "BIDI" in draft.operator
        width = units if is_square else draft.integer(2, 9)
        peepholes = self.gates(self._peephole)[:3] if has_peepholes else [None] * 3
        self.weights = [
            *self.gates(lambda: _matrix(draft, units, depth)),
            *self.gates(lambda: _matrix(draft, units, width)),
            *peepholes,
            *self.gates(lambda: self._bias(units)),
            *(
                [_matrix(draft, width, units), draft.pick(None, self._bias(width))]
                if has_projection
                else [None] * 2
            ),
        ]
        self.output = draft.kind(1)
        self.unprojected = draft.kind(1) if has_projection else self.output
        cell = Kind("int16", (2.0 ** -draft.integer(9, 15),)) if self.is_integer else FLOAT
        self.states = [_state(draft, (batch, width), self.output), _state(draft, (batch, units), cell)]
        self.fields = {"cellClip": draft.pick(0.0, 0.8), "projClip": draft.pick(0.0, 0.4)}
        self.fields["fusedActivationFunction"] = _TANH if self.is_integer else draft.pick(_TANH, _TANH, _RELU)

    def gates(self, make):
        return [None if self.coupled else make(), make(), make(), make()]

    def norm(self):
        draft, shape = self.draft, (self.units,)
        return (
            draft.random_constant(shape, Kind("int16", (3e-5,)))
            if self.is_integer
            else _vector(draft, self.units)
        )

    def _peephole(self):
        return (
            weights(self.draft, (self.units,), 1, per_axis=False)
            if self.draft.type == "dynamic"
            else self.norm()
        )

    def _bias(self, size):
        return (
            self.draft.random_constant((size,), INT32, -5000, 5000)
            if self.is_integer
            else _vector(self.draft, size)
        )


@recipe("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM", "float32 int8 dynamic", 10)
def lstm(draft):
    batch, depth, units = draft.integer(1, 3), draft.integer(1, 20), draft.pick(4, 8, 16, 19)
    (source, fields), parts = _sequence(draft, batch, depth), _LstmParts(draft, batch, depth, units)
    norms = parts.gates(parts.norm) if draft.seed % 3 == 2 else [None] * 4 * (draft.seed % 3)
    kinds = [*(Kind("int16", (draft.rng.uniform(1e-4, 4e-4),)) for _ in range(4)), parts.unprojected]
    intermediates = [draft.tensor((0,), kind).index for kind in kinds] if parts.is_integer else None
    table = options(
        "LSTM" if draft.operator == "LSTM" else "UnidirectionalSequenceLSTM", **fields, **parts.fields
    )
    draft.emit(
        [source, *parts.weights, *parts.states, *norms], parts.output, table, intermediates=intermediates
    )


@recipe("BIDIRECTIONAL_SEQUENCE_LSTM", "float32", 6)
def two_way_lstm(draft):
    batch, depth, units = draft.sizes(3, 9)
    source, fields = _sequence(draft, batch, depth)
    # TFLite reads its state out of bounds when it merges batch-major outputs.
    merged = fields["timeMajor"] and draft.flag()
    forward, backward = (_LstmParts(draft, batch, depth, units, draft.seed % 3 != 2) for _ in range(2))
    inputs = [source, *forward.weights, *backward.weights, *forward.states, *backward.states]
    table = options("BidirectionalSequenceLSTM", mergeOutputs=merged, **fields, **forward.fields)
    draft.emit(
        [*inputs, *_auxiliary(draft, source, fields["timeMajor"], units, 4)], [FLOAT] * (2 - merged), table
    )


@recipe("SVDF", "float32 int8 dynamic")
def svdf(draft):
    (batch, depth, units), rank, memory = draft.sizes(3, 9), draft.integer(1, 3), draft.integer(1, 4)
    draft.calls += [[], [], []]
    source, filters = draft.input((batch, depth)), units * rank
    if draft.type == "int8":
        times = draft.random_constant((filters, memory), Kind("int16", (1e-4,)), -5000, 5000)
        bias, state = draft.random_constant((units,), INT32, -(10**7), 10**7), draft.kind(8, "int16")
    else:
        times, bias, state = _matrix(draft, filters, memory), _vector(draft, units), FLOAT
    inputs = [source, _matrix(draft, filters, depth), times, draft.pick(bias, bias, None)]
    table = options("SVDF", rank=rank, fusedActivationFunction=_RELU, asymmetricQuantizeInputs=draft.flag())
    draft.emit([*inputs, _state(draft, (batch, filters * memory), state)], draft.kind(), table)


def _arithmetic(draft, name, left, right):
    return draft.node(name, [left, right], draft.tensor(left.shape, left.kind), options(name.title()))


@recipe("IF", "float32 int8 int32", 2)
def branches(draft):
    kind, shape, choices = draft.kind(), draft.shape(), iter([True, False])
    inputs = [draft.fed(BOOL, lambda: [next(choices)]), draft.input(shape, kind), draft.input(shape, kind)]
    draft.emit(inputs, draft.tensor(shape, kind), options("If", thenSubgraphIndex=1, elseSubgraphIndex=2))
    for name in ("ADD", "MUL"):
        draft.begin_subgraph()
        _arithmetic(draft, name, draft.placeholder(shape, kind), draft.placeholder(shape, kind))


@recipe("STABLEHLO_COMPOSITE", "float32 int8", 2, Judge.SUCCESSOR)
def composite(draft):
    kind, shape = draft.kind(), draft.shape()
    table = schema.StableHLOCompositeOptionsT(
        name="test.sum", decompositionSubgraphIndex=1, compositeAttributes=[0]
    )
    fields = {
        "builtinOptions2Type": schema.BuiltinOptions2.StableHLOCompositeOptions,
        "builtinOptions2": table,
    }
    draft.emit([draft.input(shape, kind), draft.input(shape, kind)], draft.tensor(shape, kind), **fields)
    draft.begin_subgraph()
    _arithmetic(draft, "SUB", draft.placeholder(shape, kind), draft.placeholder(shape, kind))


def _counted_loop(draft, carried, write_body):
    """A WHILE of a few steps. `write_body` gives the next values from the body's placeholders."""
    main, inputs = draft.graph, [draft.input((), INT32, 0, 3), *carried]
    numbers = {}
    for role in ("cond", "body"):
        numbers[f"{role}SubgraphIndex"] = draft.begin_subgraph()
        counter, *values = (draft.placeholder(tensor.shape, tensor.kind) for tensor in inputs)
        if role == "cond":
            draft.node("LESS", [counter, 4], BOOL)
        else:
            draft.give(_arithmetic(draft, "ADD", counter, draft.constant(1)), *write_body(*values))
    draft.graph = main
    outputs = [draft.tensor(tensor.shape, tensor.kind) for tensor in inputs]
    return draft.node("WHILE", inputs, outputs, options("While", **numbers))


@recipe("WHILE", "float32 int8 int32", 2)
def growing_loop(draft):
    def double(value):
        return [
            draft.node(
                "CONCATENATION",
                [value, _arithmetic(draft, "ADD", value, value)],
                None,
                options("Concatenation"),
            )
        ]

    _counted_loop(draft, [draft.input((1, 3))], double)


def _handle(draft, name):
    return draft.node("VAR_HANDLE", [], _RESOURCE, options("VarHandle", sharedName=name))


@recipe("CALL_ONCE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE", "float32 int8 int32", 2)
def running_total(draft):
    """Adds the input and a variable that never changes to a total: once, or in each step of a loop."""
    kind, shape, main = draft.kind(), draft.shape(), draft.graph
    initializer = draft.begin_subgraph()
    for name in ("total", "fixed"):
        draft.node("ASSIGN_VARIABLE", [_handle(draft, name), draft.random_constant(shape, kind)], [])
    draft.graph = main
    draft.node("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=initializer))

    def read(name):
        return draft.node("READ_VARIABLE", [_handle(draft, name)], draft.tensor(shape, kind))

    def accumulate(value):
        term = _arithmetic(draft, "SUB", value, read("fixed"))
        draft.node(
            "ASSIGN_VARIABLE", [_handle(draft, "total"), _arithmetic(draft, "ADD", read("total"), term)], []
        )
        return [value]

    source = draft.input(shape, kind)
    if draft.seed % 2:
        _counted_loop(draft, [source], accumulate)
    else:
        accumulate(source)
    read("total")
