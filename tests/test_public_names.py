import bilstm_theano


def test_every_public_name_loads():
    assert all(getattr(bilstm_theano, name) for name in bilstm_theano.__all__)
