"""usage: python -m tests.fuzz [FIRST] END"""

import sys

from tests.fuzz.campaign import campaign

if __name__ == "__main__":
    counts = campaign(range(*map(int, sys.argv[1:])))
    print(dict(counts))
    sys.exit("fault" in counts)
