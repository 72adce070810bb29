"""A BiLSTM as one writes it in plain Theano, with the classic faults to plant in it."""

import numpy as np

import bilstm_theano as bt

T = bt.tensor


def handwritten_bilstm(layer, fault=None):
    """`network(seq_x, mask)` on the weights of `layer`, and with none of its code."""

    def _step(m_, x, c_, h_, W, U, b, vo):
        i = T.sigmoid(T.dot(x, W[0]) + T.dot(h_, U[0]) + b[0])
        f = T.sigmoid(T.dot(x, W[1]) + T.dot(h_, U[1]) + b[1])
        c = i * T.tanh(T.dot(x, W[2]) + T.dot(h_, U[2]) + b[2]) + f * c_
        o = T.sigmoid(T.dot(x, W[3]) + T.dot(h_, U[3]) + T.dot(c, vo) + b[3])
        h = o * T.tanh(c)
        ct = c if fault == "mask left off c" else m_[:, None] * c + (1 - m_)[:, None] * c_
        ht = m_[:, None] * h + (1 - m_)[:, None] * h_
        f.name, ct.name, ht.name = "f", "c", "h"
        return [ct, ht]

    def network(seq_x, mask):
        zeros = T.alloc(np.float32(0), seq_x.shape[1], layer.n_h)
        weights = [[weight[d] for weight in layer.params] for d in range(2)]
        backward_mask = mask if fault == "mask not reversed" else mask[::-1]
        (_, h_l), _ = bt.scan(_step, [mask, seq_x], [zeros, zeros], weights[0])
        (_, h_r), _ = bt.scan(_step, [backward_mask, seq_x[::-1]], [zeros, zeros], weights[1])
        turned = h_r if fault == "backward output not turned back" else h_r[::-1]
        return T.concatenate([h_l, turned], axis=2)

    return network
