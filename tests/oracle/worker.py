"""Runs the runtime that its argument names: answers each request on stdin with (results, refusal)."""

import importlib
import os
import pickle
import sys

import numpy as np
import wire

runtime = importlib.import_module(f"{sys.argv[1]}.interpreter")


def run(model, calls, resolver_name):
    resolver = getattr(runtime.OpResolverType, resolver_name)
    interpreter = runtime.Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for arrays in calls:
        inputs = list(zip(interpreter.get_input_details(), arrays, strict=True))
        # Allocating again resets recurrent state, so it is done only for new shapes.
        if any(tuple(details["shape"]) != array.shape for details, array in inputs):
            for details, array in inputs:
                interpreter.resize_tensor_input(details["index"], array.shape)
            interpreter.allocate_tensors()
        for details, array in inputs:
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        yield [read(interpreter, details) for details in interpreter.get_output_details()]


def read(interpreter, details):
    if 0 in details["shape"]:
        return np.empty(details["shape"], details["dtype"])
    return np.asarray(interpreter.get_tensor(details["index"]))


def serve():
    # Whatever TFLite prints must stay out of the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):
        model, calls, resolver_name = pickle.load(sys.stdin.buffer)
        try:
            answer = wire.pack(run(model, wire.unpack(calls), resolver_name)), None
        except (RuntimeError, ValueError) as refusal:
            answer = None, str(refusal)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
