"""The same as `bilstm-theano debug`."""

import sys

from bilstm_theano.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["debug", *sys.argv[1:]]))
