"""What each recurrent layer computes on real numbers, in NumPy. Each updates the arrays of its state in place."""

import numpy as np
from eval.definitions import activated


def clipped(values, limit):
    return np.clip(values, -limit, limit) if limit else values


def lstm(x, *operands, cell_clip=0, proj_clip=0, **options):
    """Operands come in fours, for the input, forget, cell and output gates. The cell gate has no peephole."""
    weights, recurrent, biases, gains = operands[0:4], operands[4:8], operands[11:15], operands[19:] or [None] * 4
    peepholes = [*operands[8:10], None, operands[10]]
    projection, projection_bias, state, cell = operands[15:19]

    def before_gate(index):
        sums = x @ weights[index].T + state @ recurrent[index].T
        if peepholes[index] is not None:
            sums += peepholes[index] * cell
        if gains[index] is not None:
            sums = gains[index] * (sums - sums.mean(-1, keepdims=True)) / sums.std(-1, keepdims=True)
        return sums + biases[index]

    def gate(index):
        return 1 / (1 + np.exp(-before_gate(index)))

    admitted = 1 - gate(1) if weights[0] is None else gate(0)
    cell[:] = clipped(gate(1) * cell + admitted * activated(before_gate(2), None, options), cell_clip)
    hidden = gate(3) * activated(cell, None, options)
    state[:] = hidden if projection is None else clipped(hidden @ projection.T + projection_bias, proj_clip)
    return state.copy()


def rnn(x, weights, recurrent, bias, state, **options):
    state[:] = activated(x @ weights.T + state @ recurrent.T, bias, options)
    return state.copy()


def svdf(x, feature_weights, time_weights, bias, state, *, rank, **options):
    memory = state.reshape(len(x), *time_weights.shape)
    memory[:] = np.concatenate([memory[..., 1:], (x @ feature_weights.T)[..., None]], -1)
    return activated((memory * time_weights).reshape(len(x), len(time_weights) // rank, -1).sum(-1), bias, options)


def over_time(step, sequence, *operands, time_major=False, backwards=False, **options):
    axis, order = 0 if time_major else 1, slice(None, None, -1 if backwards else 1)
    return np.stack([step(x, *operands, **options) for x in np.moveaxis(sequence, axis, 0)[order]][order], axis)


def both_ways(step, sequence, forward, backward, *, merge_outputs, **options):
    results = [over_time(step, sequence, *forward, **options)]
    results.append(over_time(step, sequence, *backward, backwards=True, **options))
    return np.concatenate(results, -1) if merge_outputs else results


def bidirectional_lstm(sequence, *operands, **options):
    return both_ways(lstm, sequence, operands[:17] + operands[34:36], operands[17:34] + operands[36:38], **options)


RECURRENT_LAYERS = {
    "LSTM": lstm,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lambda *operands, **options: over_time(lstm, *operands, **options),
    "BIDIRECTIONAL_SEQUENCE_LSTM": bidirectional_lstm,
    "RNN": rnn,
    "UNIDIRECTIONAL_SEQUENCE_RNN": lambda *operands, **options: over_time(rnn, *operands, **options),
    "BIDIRECTIONAL_SEQUENCE_RNN": lambda x, *rest, **options: both_ways(rnn, x, rest[:4], rest[4:8], **options),
    "SVDF": svdf,
}
