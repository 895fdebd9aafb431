"""`python -m tf_util.legacy` is the `tf-util` command."""

import sys

from tf_util.legacy.cli import main

if __name__ == "__main__":
    sys.exit(main())
