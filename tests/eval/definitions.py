"""What each layer computes on real numbers, in NumPy. Operands come in the format's order, and options by its names."""

import itertools

import numpy as np

ACTIVATIONS = {
    "NONE": lambda x: x,
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1, 1),
    "TANH": np.tanh,
}


def activated(sums, bias, options):
    return ACTIVATIONS[options.get("fused_activation_function", "NONE")](sums if bias is None else sums + bias)


def placement(sizes, kernel, options):
    """The padding around each spatial axis, and for each tap of the kernel the cells that it meets once padded."""
    pads, reads = [], []
    for size, taps, axis in zip(sizes, kernel, "dhw"[-len(kernel) :], strict=True):
        stride, dilation = options[f"stride_{axis}"], options.get(f"dilation_{axis}_factor", 1)
        extent = (taps - 1) * dilation + 1
        count = len(range(0, size if options["padding"] == "SAME" else size - extent + 1, stride))
        missing = max((count - 1) * stride + extent - size, 0)
        pads.append((missing // 2, missing - missing // 2))
        reads.append([slice(tap * dilation, tap * dilation + (count - 1) * stride + 1, stride) for tap in range(taps)])
    cells = [(slice(None), *read) for read in itertools.product(*reads)]
    return [(0, 0), *pads, (0, 0)], dict(zip(np.ndindex(*kernel), cells, strict=True))


def windows(image, kernel, options, outside=0.0):
    """For each tap, what it reads at every position of the result."""
    pads, reads = placement(image.shape[1:-1], kernel, options)
    padded = np.pad(image, pads, constant_values=outside)
    return {tap: padded[cells] for tap, cells in reads.items()}


def conv_3d(volume, weights, bias=None, **options):
    """The weights are [*kernel, inputs, filters], for any number of axes."""
    taps = windows(volume, weights.shape[:-2], options)
    return activated(sum(read @ weights[tap] for tap, read in taps.items()), bias, options)


def conv_2d(image, weights, bias=None, **options):
    groups = image.shape[-1] // weights.shape[-1]
    parts = np.split(image, groups, -1), np.split(np.moveaxis(weights, 0, -1), groups, -1)
    biases = [None] * groups if bias is None else np.split(bias, groups)
    return np.concatenate([conv_3d(*group, **options) for group in zip(*parts, biases, strict=True)], -1)


def depthwise_conv_2d(image, weights, bias=None, **options):
    taps = windows(image.repeat(weights.shape[-1] // image.shape[-1], -1), weights.shape[1:3], options)
    return activated(sum(read * weights[0][tap] for tap, read in taps.items()), bias, options)


def conv_3d_transpose(shape, weights, data, bias=None, **options):
    """The adjoint of a convolution of a tensor of `shape`: each cell is added to those that it would be made from."""
    pads, reads = placement(shape[1:-1], weights.shape[:-2], options)
    padded = np.pad(np.zeros(shape), pads)
    for tap, cells in reads.items():
        padded[cells] += data @ weights[tap].T
    inside = tuple(slice(before, before + size) for (before, _), size in zip(pads, shape, strict=True))
    return activated(padded[inside], bias, options)


def transpose_conv(shape, weights, data, bias=None, **options):
    return conv_3d_transpose(shape, np.moveaxis(weights, 0, -2), data, bias, **options)


def fully_connected(data, weights, bias=None, *, keep_num_dims=False, **options):
    return activated((data if keep_num_dims else data.reshape(-1, weights.shape[1])) @ weights.T, bias, options)


def batch_matmul(left, right, *, adj_x=False, adj_y=False, **_):
    return (left.swapaxes(-1, -2) if adj_x else left) @ (right.swapaxes(-1, -2) if adj_y else right)


def pool(reduce):
    def pooled(image, *, filter_height, filter_width, **options):
        taps = windows(image, (filter_height, filter_width), options, outside=np.nan)  # Padding does not count.
        return activated(reduce(np.stack(list(taps.values())), axis=0), None, options)

    return pooled


def resize_bilinear(image, sizes, *, align_corners=False, half_pixel_centers=False, **_):
    for axis, new in enumerate(sizes, 1):
        old, centre = image.shape[axis], half_pixel_centers / 2
        places = np.linspace(0, old - 1, new) if align_corners else (np.arange(new) + centre) * old / new - centre
        shares = np.array([np.interp(places, np.arange(old), unit) for unit in np.eye(old)])
        image = np.moveaxis(np.moveaxis(image, axis, -1) @ shares, -1, axis)
    return image


def resize_nearest_neighbor(image, sizes, *, align_corners=False, half_pixel_centers=False, **_):
    for axis, new in enumerate(sizes, 1):
        # In float32, which decides the side of a place that lies between two cells.
        old, aligned = image.shape[axis], bool(align_corners and new > 1)
        ratio = np.float32(old - aligned) / np.float32(new - aligned)
        places = (np.arange(new, dtype=np.float32) + np.float32(half_pixel_centers / 2)) * ratio
        image = image.take((places.astype(float) + align_corners / 2).astype(int), axis, mode="clip")
    return image


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def local_response_normalization(image, *, radius, bias, alpha, beta):
    channels = np.arange(image.shape[-1])
    return image / (bias + alpha * image**2 @ (abs(channels[:, None] - channels) <= radius)) ** beta


LAYERS = {
    "CONV_2D": conv_2d,
    "CONV_3D": conv_3d,
    "DEPTHWISE_CONV_2D": depthwise_conv_2d,
    "TRANSPOSE_CONV": transpose_conv,
    "CONV_3D_TRANSPOSE": conv_3d_transpose,
    "FULLY_CONNECTED": fully_connected,
    "BATCH_MATMUL": batch_matmul,
    "AVERAGE_POOL_2D": pool(np.nanmean),
    "MAX_POOL_2D": pool(np.nanmax),
    "L2_POOL_2D": pool(lambda cells, axis: np.sqrt(np.nanmean(cells**2, axis))),
    "RESIZE_BILINEAR": resize_bilinear,
    "RESIZE_NEAREST_NEIGHBOR": resize_nearest_neighbor,
    "SOFTMAX": lambda logits, beta: np.exp(log_softmax(beta * logits)),
    "LOG_SOFTMAX": log_softmax,
    "L2_NORMALIZATION": lambda x, **_: x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-6),
    "LOCAL_RESPONSE_NORMALIZATION": local_response_normalization,
}
