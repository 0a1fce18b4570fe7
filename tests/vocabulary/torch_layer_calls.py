"""Argument lists for layers, losses and gradient kernels, in the notation of `torch_calls`."""

LOSS = "x, y | x, y, reduction='none' | x, y, reduction='sum'"
OLD_LOSS = f"{LOSS} | x, y, size_average=False | x, y, reduce=False"
LABELS = (
    "x, rows | x, rows, v.abs().detach() | x, rows, ignore_index=0 | x, rows, reduction='none' | v, rows[0]"
    " | t, j[:2] % 3, reduction='sum' | x, rows + 2 | x, rows[:2]"
)
CONV = (
    "{0}, {1} | {0}, {1}, v, 2, 1 | {0}[0], {1}, dilation=1, padding=2 | {0}, {1}[:, :2], groups=2"
    " | x[0], {1}"
)
POOL = (
    "{0}, 2 | {0}, 3, 2, 1 | {0}[0], 3, stride=2, ceil_mode=True | {0}, 2, 3, 1, ceil_mode=True"
    " | {0}, 2, 1, 2"
)

LAYER_CALLS = {
    # Activations and layers.
    "relu relu6 selu silu mish hardsigmoid hardswish": "x * 2 | x, True | x, inplace=True | s | i",
    "threshold": "x, 0.5, -2.0 | x, 0.5, 1.0, True | edge, 0, 1",
    "hardtanh": "x | x, -0.5, 2.0 | x, -0.5, 2.0, True | edge",
    "leaky_relu elu celu": "x | x, 0.3 | x, 0.3, True | x, inplace=True | edge",
    "prelu": "t, c | x, v[:1]",
    "softplus": "x | x * 20 | x, 2.0, 1.0",
    "gelu": "x | x, approximate='tanh'",
    "logsigmoid softsign tanhshrink": "x | x * 300",
    "hardshrink softshrink": "x | x, 1.5",
    "glu": "x | t, 0 | x, 0",
    "dropout": "x, 0.5, False | x, 0.0, True | x, 1.0, True | x, 1.5, True",
    "dropout1d dropout2d dropout3d": "img[0], 0.5, False | img[0], 1.0",
    "layer_norm": "t, (4,) | t, (3, 4), x, y, 0.1 | t, (3,)",
    "rms_norm": "t, (4,) | t, (3, 4), x, 0.1",
    "group_norm": "img, 2 | seq, 4, v, v2, 0.1 | seq, 3",
    "instance_norm": "img | seq, weight=v, bias=v2, eps=0.1",
    "batch_norm": "img, None, None, v, v2, True | seq, v.detach(), p[0].detach(), training=True, momentum=0.3"
    " | x, v.detach(), p[0].detach(), v2, eps=0.1 | x, None, None",
    "normalize": "t | t, 1, -1 | x, eps=4.0",
    "cosine_similarity": "t, t2 | x, v, -1 | x, col",
    "pairwise_distance": "x, y | x, v, 1.0, 0.1, True",
    "scaled_dot_product_attention": "t, t2, t | t, t2, t, is_causal=True, scale=0.3 | t, t2, t, mask[:, :3]"
    " | t, t2, t, A",
    # Losses.
    "mse_loss l1_loss soft_margin_loss": OLD_LOSS,
    "smooth_l1_loss": f"{OLD_LOSS} | x, y, beta=2.0 | x, y, beta=0.0",
    "huber_loss": f"{LOSS} | x, y, 'sum', 2.0",
    "binary_cross_entropy": "u, u2 | u, u2, v.detach(), reduction='none' | x, u | u, u2[0]",
    "binary_cross_entropy_with_logits": "x, u | x, u, v.detach(), reduction='sum', pos_weight=p[0].detach()"
    " | x, v",
    "kl_div": "x, u | x, u, reduction='batchmean' | x, y, reduction='none', log_target=True",
    "nll_loss": LABELS,
    "cross_entropy": f"{LABELS} | x, u | x, u, p[0].detach(), label_smoothing=0.2"
    " | x, rows, p[0].detach(), ignore_index=0, label_smoothing=0.2",
    "margin_ranking_loss": "x, y, w.sign() | x, y, w.sign(), 0.5, reduction='none'",
    # Convolution, pooling and resampling.
    "conv1d": CONV.format("seq", "k1") + " | seq, k1, padding='same', dilation=2 | seq, k1, padding='valid'",
    "conv2d": CONV.format("img", "k2") + " | img, k2, padding='same' | img, k2, None, (1, 2), (2, 0), (2, 1)",
    "conv3d": CONV.format("vol", "k3"),
    "conv_transpose1d": CONV.format("seq", "k1")
    + " | seq, k1, None, 3, 1, 2, 2, 2 | seq, k1, output_padding=1",
    "conv_transpose2d": CONV.format("img", "k2") + " | img, k2, None, (2, 1), (0, 1), (1, 0)",
    "conv_transpose3d": "vol, k3 | vol, k3, v, 2, 1, 1",
    "convolution": "img, k2, v, [1, 2], [1, 0], [1, 1], False, [0, 0], 1"
    " | seq, k1, None, [2], [1], [1], True, [1], 2",
    "avg_pool1d max_pool1d": POOL.format("seq"),
    "avg_pool2d": POOL.format("img") + " | img, (2, 3), 2, 1, True, False | img, 2, divisor_override=3",
    "max_pool2d": POOL.format("img") + " | img.round(), (2, 3), 1, 1, (2, 1), return_indices=True",
    "avg_pool3d max_pool3d": POOL.format("vol"),
    "adaptive_avg_pool1d": "seq, 3 | seq[0], 9",
    "adaptive_avg_pool2d": "img, 1 | img, (3, None)",
    "adaptive_avg_pool3d": "vol, (2, 3, 1)",
    "interpolate upsample": "img, (7, 3) | img, scale_factor=2 | seq, scale_factor=0.6 | img, 4, mode='area'"
    " | img, (7, 4), mode='nearest-exact' | seq, 10, mode='linear'"
    " | img, scale_factor=(1.5, 0.7), mode='bilinear'"
    " | img, (8, 1), mode='bilinear', align_corners=True | img, (7, 4), mode='bicubic'"
    " | vol, 3, mode='trilinear'"
    " | img, scale_factor=1.5, mode='bicubic', align_corners=True | img | seq, 3, mode='bilinear'"
    " | img, scale_factor=1.5, mode='bilinear', recompute_scale_factor=True",
    "grid_sample": " | ".join(
        f"img, t.view(2, 2, 3, 2), {mode!r}, {padding!r}, {aligned}"
        for mode in ("bilinear", "nearest")
        for padding in ("zeros", "border", "reflection")
        for aligned in (None, True)
    )
    + " | vol, t.view(1, 2, 2, 2, 3) | img, t",
    "affine_grid": "t[:, :2, :3], img.shape | x[None], (1, 2, 3, 1, 2), True | t, img.shape",
    "max_unpool1d": "*F.max_pool1d(seq, 2, return_indices=True), 2",
    "max_unpool2d": "*F.max_pool2d(img, 2, return_indices=True), 2, output_size=img.shape",
    "max_unpool3d": "*F.max_pool3d(vol[:, :, :, :4], 2, 2, 1, return_indices=True), 2, 2, 1",
    "functional.unfold": "img, 2 | img[0], (2, 3), (2, 1), (1, 0), 2",
    "fold": "img.flatten(2), (6, 7), 2 | x.t(), (2, 4), 2, 1, (0, 1), 2 | x.t(), (5, 5), 2",
    # Gradient kernels.
    "conv1d_input": "seq.shape, k1, seq[..., :5] | seq.shape, k1, seq[..., :4], 2, padding=1",
    "conv1d_weight": "seq, k1.shape, seq[..., :5] | seq, (4, 2, 3), seq[..., :4], 2, 1, groups=2",
    "conv2d_input": "img.shape, k2, img[..., :3, :5] | img.shape, k2, img",
    "conv2d_weight": "img, k2.shape, img[..., :3, :5]",
    "conv3d_input": "vol.shape, k3, vol[..., :3, :3, :3]",
    "conv3d_weight": "vol, k3.shape, vol[..., :3, :3, :3]",
    "convolution_backward": "seq[..., :5], seq, k1, [4], [1], [0], [1], False, [0], 1, [True, True, True]"
    " | seq, seq[..., :5], k1, [4], [1], [0], [1], True, [0], 1, [True, False, False] => r[0]",
    "avg_pool2d_backward": "img[..., :2, :3], img, [2, 2], [2, 2], [0, 0], False, True, None",
    "_softmax_backward_data _log_softmax_backward_data": "x, u, 1, x.dtype | t, t2, -3, t.dtype",
    "_softmax _log_softmax": "x, 0, False",
    "sigmoid_backward tanh_backward": "x, u | z, z2",
    "silu_backward mish_backward hardswish_backward hardsigmoid_backward": "y, x | v, x",
    "gelu_backward": "y, x | y, x, approximate='tanh'",
    "threshold_backward hardshrink_backward softshrink_backward": "y, x, 0.5",
    "leaky_relu_backward": "y, x, 0.2, False",
    "elu_backward": "y, 0.5, 2.0, 1.5, False, x | y, 0.5, 2.0, 1.5, True, x",
    "aten.elu": "x | x, 0.5, 2.0, 1.5",
    "softplus_backward": "y, x, 2.0, 3.0",
    "hardtanh_backward": "y, x, -1.0, 2.0",
    "logit_backward": "y, u | y, u, 0.3",
    "log_sigmoid_backward": "y, x, (-x.abs()).exp().detach()",
    "glu_backward": "b, x, 1",
    "native_dropout_backward": "x, mask, 2.0",
    "mse_loss_backward soft_margin_loss_backward": "w, x, y, 0 | s, x, y, 1 | s, x, y, 2",
    "huber_loss_backward smooth_l1_loss_backward": "w, x, y, 0, 2.0 | s, x, y, 1, 0.5",
    "binary_cross_entropy_backward": "s, u, u2.detach() | w, u, u2.detach(), p.detach(), 0",
    "select_backward": "v, (3, 4), 0, 1",
    "slice_backward": "b, (3, 4), 1, 0, 4, 2",
    "diagonal_backward": "c, (3, 4), 1, 0, 1",
}
