"""`python -m bilstm_theano` is the `bilstm-theano` command."""

import sys

from bilstm_theano.cli.main import main

sys.exit(main())
