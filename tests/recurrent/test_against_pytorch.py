from functools import partial

import numpy as np
import pytest

import bilstm_theano as bt

torch = pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.mark.parametrize(
    ("ours", "theirs"), [(partial(bt.BiLSTM, peephole=False), "LSTM"), (bt.BiRNN, "RNN")]
)
def test_outputs_and_gradients_with_the_same_weights(ours, theirs):
    layer = ours(3, 4, dtype="float64", initialize_range=0.8)
    peer = getattr(torch.nn, theirs)(3, 4, bidirectional=True).double()
    W, U, b = layer.get_weights().values()
    weights = {}
    for d, suffix in enumerate(["l0", "l0_reverse"]):  # the gates come in the same order
        weights[f"weight_ih_{suffix}"] = np.hstack(W[d]).T
        weights[f"weight_hh_{suffix}"] = np.hstack(U[d]).T
        weights[f"bias_ih_{suffix}"] = b[d].ravel()
        weights[f"bias_hh_{suffix}"] = np.zeros(b[d].size)
    peer.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    lengths = [5, 2, 1]
    x = np.random.default_rng(0).normal(size=(5, 3, 3))
    rnn = torch.nn.utils.rnn
    expected, _ = rnn.pad_packed_sequence(
        peer(rnn.pack_padded_sequence(torch.tensor(x), lengths))[0]
    )
    (expected**2).sum().backward()

    seq_x, mask = bt.tensor.dtensor3(), bt.tensor.dmatrix()
    h = layer(seq_x, mask) * mask[:, :, None]
    function = bt.function([seq_x, mask], [h, bt.grad((h**2).sum(), layer.U_s)])
    output, gradient = function(x, (np.arange(5)[:, None] < lengths).astype(float))
    np.testing.assert_allclose(output, expected.detach(), atol=1e-12)
    np.testing.assert_allclose(np.hstack(gradient[1]).T, peer.weight_hh_l0_reverse.grad, atol=1e-12)
