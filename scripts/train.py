"""The same as `bilstm-theano train`."""

import sys

from bilstm_theano.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
