"""The same as `bilstm-theano predict`."""

import sys

from bilstm_theano.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
