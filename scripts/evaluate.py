"""The same as `bilstm-theano evaluate`."""

import sys

from bilstm_theano.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
